#include "cli/Explain/Shapes.h"

#include "compiler/Dialect/Ops.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace tensorc;

std::string tensorc::getAxisName(const Port &port, size_t position) {
  const std::string &name = port.axes[position].name;
  return name.empty() ? port.name + "." + std::to_string(position) : name;
}

AxisSizes tensorc::getExampleSizes(const Signature &signature) {
  AxisSizes sizes;
  for (const Port &port : signature.inputs) {
    for (auto [position, axis] : llvm::enumerate(port.axes)) {
      int64_t usual = position == 0 ? 1 : port.axes.size() == 4 ? 224 : 128;
      if (ShapedType::isDynamic(axis.size))
        sizes.try_emplace(getAxisName(port, position), std::clamp(usual, axis.min, axis.max));
    }
  }
  return sizes;
}

std::string tensorc::formatSizes(const AxisSizes &sizes) {
  auto format = [](const auto &entry) { return entry.first + "=" + std::to_string(entry.second); };
  return llvm::join(llvm::map_range(sizes, format), ", ");
}

static Dim getUnknown() { return Dim::symbol({.name = "?"}); }

Shapes::Shapes(ModuleOp module, const AxisSizes &sizes) {
  func::FuncOp function = getModelFunction(module);
  if (!function)
    return;
  std::vector<Port> inputs = Signature::read(module).value_or(Signature()).inputs;
  std::map<std::string, Dim> dims(sizes.begin(), sizes.end());
  for (auto [argument, port] : llvm::zip(function.getArguments(), inputs)) {
    auto type = dyn_cast<ShapedType>(argument.getType());
    if (!type || !type.hasRank() || std::cmp_not_equal(type.getRank(), port.axes.size()))
      continue;
    for (auto [position, axis] : llvm::enumerate(port.axes)) {
      std::string name = getAxisName(port, position);
      dims.try_emplace(name, Dim::symbol({.name = name, .bounds = {axis.min, axis.max}}));
      shapes[argument].push_back(ShapedType::isStatic(axis.size) ? axis.size : dims[name]);
    }
  }
  follow(function.getBody());
}

Shapes::Shapes(const Shapes &caller, Region &callee, ValueRange arguments) {
  for (auto [inner, outer] : llvm::zip(callee.getArguments(), arguments)) {
    if (caller.knows(outer))
      shapes[inner] = caller.getShape(outer);
    else if (outer.getType().isIntOrIndex())
      numbers[inner] = caller.getNumber(outer);
  }
  follow(callee);
}

Dim Shapes::getNumber(OpFoldResult integer) const {
  if (auto found = numbers.find(dyn_cast<Value>(integer)); found != numbers.end())
    return found->second;
  std::optional<int64_t> constant = getConstantIntValue(integer);
  return constant ? *constant : getUnknown();
}

Shape Shapes::getShape(Value shaped) const {
  return knows(shaped) ? shapes.at(shaped) : combine(cast<ShapedType>(shaped.getType()), {});
}

Shape Shapes::combine(ShapedType type, ValueRange dynamicSizes) const {
  Shape shape;
  for (size_t next = 0; int64_t size : type.getShape())
    shape.push_back(ShapedType::isStatic(size)   ? size
                    : next < dynamicSizes.size() ? getNumber(dynamicSizes[next++])
                                                 : getUnknown());
  return shape;
}

Shape Shapes::getCommonShape(Value a, Value b) const {
  Shape common = getShape(a);
  for (auto [size, other] : llvm::zip(common, getShape(b)))
    if (size != other)
      size = getUnknown();
  return common;
}

Shape Shapes::getLoopSizes(Operation *linalgOp) const {
  auto op = cast<linalg::LinalgOp>(linalgOp);
  Shape sizes;
  for (unsigned loop = 0; loop < op.getNumLoops(); ++loop) {
    Value operand;
    unsigned axis = 0;
    bool isFound = succeeded(op.mapIterationSpaceDimToOperandDim(loop, operand, axis));
    sizes.push_back(isFound ? getShape(operand)[axis] : getUnknown());
  }
  return sizes;
}

static Dim evaluate(AffineExpr expression, ArrayRef<Dim> dims, ArrayRef<Dim> symbols) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expression))
    return constant.getValue();
  if (auto dim = dyn_cast<AffineDimExpr>(expression))
    return dims[dim.getPosition()];
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expression))
    return symbols[symbol.getPosition()];
  Dim a = evaluate(cast<AffineBinaryOpExpr>(expression).getLHS(), dims, symbols);
  Dim b = evaluate(cast<AffineBinaryOpExpr>(expression).getRHS(), dims, symbols);
  switch (expression.getKind()) {
  case AffineExprKind::Add:
    return a + b;
  case AffineExprKind::Mul:
    return a * b;
  case AffineExprKind::Mod:
    return mod(a, b);
  case AffineExprKind::CeilDiv:
    return ceilDiv(a, b);
  default:
    return floorDiv(a, b);
  }
}

static Dim evaluate(arith::CmpIPredicate predicate, const Dim &a, const Dim &b) {
  using enum arith::CmpIPredicate;
  if (predicate == eq || predicate == ne)
    return predicate == eq ? tensorc::eq(a, b) : tensorc::ne(a, b);
  if (predicate == slt || predicate == sge)
    return predicate == slt ? lt(a, b) : le(b, a);
  if (predicate == sgt || predicate == sle)
    return predicate == sgt ? lt(b, a) : le(a, b);
  return getUnknown();
}

std::optional<Dim> Shapes::computeNumber(Operation *op) const {
  auto in = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return operand.getType().isIntOrIndex() ? getNumber(operand) : Dim();
  });
  return TypeSwitch<Operation *, std::optional<Dim>>(op)
      .Case<tensor::DimOp, memref::DimOp>([&](auto dim) -> std::optional<Dim> {
        std::optional<int64_t> axis = dim.getConstantIndex();
        if (!axis || !knows(dim.getSource()))
          return std::nullopt;
        Shape shape = getShape(dim.getSource());
        return static_cast<size_t>(*axis) < shape.size() ? std::optional(shape[*axis])
                                                         : std::nullopt;
      })
      .Case<affine::AffineApplyOp, affine::AffineMinOp, affine::AffineMaxOp>([&](auto applied) {
        AffineMap map = applied.getAffineMap();
        std::optional<Dim> result;
        for (AffineExpr expression : map.getResults()) {
          Dim value = evaluate(expression, in, ArrayRef(in).drop_front(map.getNumDims()));
          result = !result                        ? value
                   : isa<affine::AffineMinOp>(op) ? min(*result, value)
                                                  : max(*result, value);
        }
        return result;
      })
      .Case([&](arith::AddIOp) { return in[0] + in[1]; })
      .Case([&](arith::SubIOp) { return in[0] - in[1]; })
      .Case([&](arith::MulIOp) { return in[0] * in[1]; })
      .Case<arith::FloorDivSIOp, arith::DivSIOp, arith::DivUIOp>(
          [&](auto) { return floorDiv(in[0], in[1]); })
      .Case<arith::CeilDivSIOp, arith::CeilDivUIOp>([&](auto) { return ceilDiv(in[0], in[1]); })
      .Case<arith::RemSIOp, arith::RemUIOp>([&](auto) { return mod(in[0], in[1]); })
      .Case<arith::MinSIOp, arith::MinUIOp>([&](auto) { return min(in[0], in[1]); })
      .Case<arith::MaxSIOp, arith::MaxUIOp>([&](auto) { return max(in[0], in[1]); })
      .Case([&](arith::CmpIOp comparison) {
        return evaluate(comparison.getPredicate(), in[0], in[1]);
      })
      .Case([&](arith::SelectOp) { return select(in[0], in[1], in[2]); })
      .Case<arith::IndexCastOp, arith::IndexCastUIOp, arith::ExtUIOp>([&](auto) { return in[0]; })
      .Case([&](BufferBytesOp bytes) {
        return ceilDiv(product(in) * bytes.getScale(), BufferBytesOp::alignment) *
               BufferBytesOp::alignment;
      })
      .Default([](Operation *) { return std::nullopt; });
}

std::optional<Shape> Shapes::computeShape(OpResult result) const {
  auto type = cast<ShapedType>(result.getType());
  auto getNumbers = [&](ArrayRef<OpFoldResult> sizes) {
    return llvm::map_to_vector<4>(sizes, [&](OpFoldResult size) { return getNumber(size); });
  };
  return TypeSwitch<Operation *, std::optional<Shape>>(result.getOwner())
      .Case<tensor::EmptyOp, memref::AllocOp>(
          [&](auto op) { return combine(type, op.getDynamicSizes()); })
      .Case([&](memref::ViewOp op) { return combine(type, op.getSizes()); })
      .Case([&](OutputOp op) { return getNumbers(getAsOpFoldResult(op.getSizes())); })
      .Case<tensor::CastOp, memref::CastOp>([&](auto op) -> std::optional<Shape> {
        return knows(op.getSource()) ? std::optional(getShape(op.getSource())) : std::nullopt;
      })
      .Case<tensor::ExpandShapeOp, memref::ExpandShapeOp>(
          [&](auto op) { return getNumbers(op.getMixedOutputShape()); })
      .Case<tensor::CollapseShapeOp, memref::CollapseShapeOp>([&](auto op) {
        Shape source = getShape(op.getSrc());
        return llvm::map_to_vector<4>(op.getReassociationIndices(), [&](ArrayRef<int64_t> group) {
          return product(ArrayRef(source).slice(group.front(), group.size()));
        });
      })
      .Case([&](tensor::ExtractSliceOp op) { return combine(type, op.getSizes()); })
      .Case([&](tensor::PadOp op) {
        Shape shape = getShape(op.getSource());
        for (auto [size, low, high] : llvm::zip(shape, op.getMixedLowPad(), op.getMixedHighPad()))
          size = size + getNumber(low) + getNumber(high);
        return shape;
      })
      .Case([&](tensor::ConcatOp op) {
        Shape shape = getShape(op.getInputs().front());
        for (Value input : op.getInputs().drop_front())
          shape[op.getDim()] = shape[op.getDim()] + getShape(input)[op.getDim()];
        return shape;
      })
      .Case([&](StretchOp op) {
        Shape shape = getShape(op.getSource());
        for (auto [axis, size] : llvm::zip(op.getAxes(), op.getSizes()))
          shape[axis] = getNumber(size);
        return shape;
      })
      .Case([&](scf::ForOp op) { return getShape(op.getRegionIterArg(result.getResultNumber())); })
      .Case([&](scf::IfOp op) {
        return getCommonShape(op.thenYield().getOperand(result.getResultNumber()),
                              op.elseYield().getOperand(result.getResultNumber()));
      })
      .Case([&](DestinationStyleOpInterface op) {
        return getShape(op.getTiedOpOperand(result)->get());
      })
      .Case([&](func::CallOp op) -> std::optional<Shape> {
        auto callee = SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(op, op.getCalleeAttr());
        if (!callee || callee.isExternal() || !isa<func::ReturnOp>(callee.front().back()))
          return std::nullopt;
        return Shapes(*this, callee.getBody(), op.getOperands())
            .getShape(callee.front().back().getOperand(result.getResultNumber()));
      })
      .Default([](Operation *) { return std::nullopt; });
}

/// Whether an expression is short enough to read. This also bounds the cost of the algebra.
static bool isShort(const Dim &dim) {
  constexpr int atomLimit = 24;
  int count = 0;
  return !dim.contains([&](const Dim::Atom &) { return ++count > atomLimit; });
}

void Shapes::followResult(OpResult result) {
  auto type = dyn_cast<ShapedType>(result.getType());
  if (result.getType().isIntOrIndex()) {
    std::optional<Dim> number = computeNumber(result.getOwner());
    numbers.erase(result);
    Dim value = number && isShort(*number) ? *number : getNumber(result);
    numbers[result] = std::move(value);
  } else if (type && type.hasRank()) {
    std::optional<Shape> found = type.hasStaticShape() ? std::nullopt : computeShape(result);
    Shape shape = combine(type, {});
    for (auto [size, computed] : llvm::zip(shape, found.value_or(Shape())))
      if (!size.isConstant())
        size = computed;
    shapes[result] = std::move(shape);
  }
}

/// Supposes that each carried value keeps its shape, and goes round again if one does not.
void Shapes::followLoop(scf::ForOp loop) {
  for (auto [carried, initial] : llvm::zip(loop.getRegionIterArgs(), loop.getInitArgs())) {
    if (knows(initial)) {
      Shape shape = getShape(initial);
      shapes[carried] = std::move(shape);
    }
  }
  follow(loop.getRegion());
  bool isWrong = false;
  for (auto [carried, next] : llvm::zip(loop.getRegionIterArgs(), loop.getYieldedValues())) {
    if (knows(carried) && getShape(carried) != getShape(next)) {
      Shape shape = getCommonShape(carried, next);
      shapes[carried] = std::move(shape);
      isWrong = true;
    }
  }
  if (isWrong)
    follow(loop.getRegion());
}

void Shapes::follow(Region &region) {
  for (Operation &op : region.getOps()) {
    if (auto loop = dyn_cast<scf::ForOp>(op))
      followLoop(loop);
    else if (!isa<linalg::LinalgOp>(op))
      for (Region &inner : op.getRegions())
        follow(inner);
    for (OpResult result : op.getResults())
      followResult(result);
  }
}
