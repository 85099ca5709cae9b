#include "cli/Explain/Shapes.h"

#include "compiler/Dialect/Ops.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace tensorc;

std::string tensorc::getAxisName(const Port &port, size_t position) {
  const std::string &name = port.axes[position].name;
  return name.empty() ? port.name + "." + std::to_string(position) : name;
}

AxisSizes tensorc::getExampleSizes(const Signature &signature) {
  AxisSizes sizes;
  for (const Port &port : signature.inputs) {
    bool isImage =
        port.axes.size() == 4 && ShapedType::isDynamic(port.axes[2].size) &&
        (ShapedType::isDynamic(port.axes[1].size) || ShapedType::isDynamic(port.axes[3].size));
    for (auto [position, axis] : llvm::enumerate(port.axes)) {
      int64_t usual = position == 0 ? 1 : isImage ? 224 : 128;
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
  body = &function.getBody();
  std::vector<Port> inputs = Signature::read(module).value_or(Signature()).inputs;
  std::map<std::string, Dim> dims(sizes.begin(), sizes.end());
  for (auto [argument, port] : llvm::zip(function.getArguments(), inputs)) {
    auto type = dyn_cast<ShapedType>(argument.getType());
    if (!type || !type.hasRank() || std::cmp_not_equal(type.getRank(), port.axes.size()))
      continue;
    for (auto [position, axis] : llvm::enumerate(port.axes)) {
      std::string name = getAxisName(port, position);
      dims.try_emplace(name, Dim::symbol({.name = name, .bounds = {axis.min, axis.max}}));
      opaqueShapes[argument].push_back(ShapedType::isStatic(axis.size) ? axis.size : dims[name]);
    }
  }
  follow();
}

Shapes::Shapes(const Shapes &caller, Region &callee, ValueRange arguments) : body(&callee) {
  for (auto [inner, outer] : llvm::zip(callee.getArguments(), arguments)) {
    if (caller.knows(outer))
      opaqueShapes[inner] = caller.getShape(outer);
    else if (outer.getType().isIntOrIndex())
      analysis.set(inner, caller.getNumber(outer));
  }
  follow();
}

bool Shapes::knows(Value value) const {
  return isa<RankedTensorType, MemRefType>(value.getType()) && body &&
         body->isAncestor(value.getParentRegion());
}

Dim Shapes::resolve(const Dim &dim) const {
  return dim.replace([&](const Dim &part) {
    const Symbol *symbol = part.getAtom() ? part.getAtom()->symbol.get() : nullptr;
    if (!symbol || !symbol->source)
      return part;
    auto found = opaqueShapes.find(symbol->source);
    return found != opaqueShapes.end() && symbol->axis ? found->second[*symbol->axis]
                                                       : getUnknown();
  });
}

Dim Shapes::getNumber(OpFoldResult integer) const { return resolve(analysis.get(integer)); }

Shape Shapes::getShape(Value shaped) const {
  return llvm::map_to_vector<4>(analysis.getShape(shaped),
                                [&](const Dim &size) { return resolve(size); });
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

std::optional<Dim> Shapes::computeNumber(Operation *op) const {
  if (auto dim = dyn_cast<ShapedDimOpInterface>(op); dim && knows(dim.getShapedValue())) {
    Shape shape = getShape(dim.getShapedValue());
    std::optional<int64_t> axis = getConstantIntValue(dim.getDimension());
    if (axis && static_cast<size_t>(*axis) < shape.size())
      return shape[*axis];
  }
  auto bytes = dyn_cast<BufferBytesOp>(op);
  if (!bytes)
    return std::nullopt;
  Dim size = bytes.getScale();
  for (Value factor : bytes.getFactors())
    size = size * getNumber(factor);
  return ceilDiv(size, BufferBytesOp::alignment) * BufferBytesOp::alignment;
}

std::optional<Shape> Shapes::computeShape(OpResult result) const {
  auto getNumbers = [&](ArrayRef<OpFoldResult> sizes) {
    return llvm::map_to_vector<4>(sizes, [&](OpFoldResult size) { return getNumber(size); });
  };
  return TypeSwitch<Operation *, std::optional<Shape>>(result.getOwner())
      .Case<memref::AllocOp, memref::ReinterpretCastOp>(
          [&](auto op) { return getNumbers(op.getMixedSizes()); })
      .Case([&](memref::ViewOp op) {
        return getNumbers(getMixedValues(op.getType().getShape(), op.getSizes(), op.getContext()));
      })
      .Case<OutputOp, ExtendOp>(
          [&](auto op) { return getNumbers(getAsOpFoldResult(op.getSizes())); })
      .Case([&](memref::ExpandShapeOp op) { return getNumbers(op.getMixedOutputShape()); })
      .Case([&](memref::CollapseShapeOp op) {
        Shape source = getShape(op.getSrc());
        return llvm::map_to_vector<4>(op.getReassociationIndices(), [&](ArrayRef<int64_t> group) {
          return product(ArrayRef(source).slice(group.front(), group.size()));
        });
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

/// Asking for every value in order also keeps the analysis from recursing deeply.
void Shapes::follow() {
  body->walk<WalkOrder::PreOrder>([&](Operation *op) {
    for (OpResult result : op->getResults()) {
      if (result.getType().isIndex()) {
        std::optional<Dim> number = computeNumber(op);
        analysis.set(result, number ? *number : analysis.get(result));
      } else if (knows(result) && !cast<ShapedType>(result.getType()).hasStaticShape()) {
        if (std::optional<Shape> shape = computeShape(result))
          opaqueShapes[result] = std::move(*shape);
        else
          analysis.getShape(result);
      }
    }
    return isa<linalg::LinalgOp>(op) ? WalkResult::skip() : WalkResult::advance();
  });
}
