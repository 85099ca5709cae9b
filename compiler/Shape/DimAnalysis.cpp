#include "compiler/Shape/DimAnalysis.h"

#include "compiler/Dialect/Ops.h"
#include "compiler/Support/Signature.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace tensorc;
using Predicate = arith::CmpIPredicate;

/// Beyond these a value becomes a symbol, which bounds the stack and the time for each value.
static constexpr int depthLimit = 128;
static constexpr int atomLimit = 96;

bool tensorc::isDefinedInside(Value value, Operation *op) {
  return op->isAncestor(value.getParentRegion()->getParentOp());
}

bool tensorc::isKnownOutside(const Dim &dim, Operation *op) {
  return !dim.contains([&](const Dim::Atom &atom) {
    return atom.symbol && atom.symbol->source && isDefinedInside(atom.symbol->source, op);
  });
}

Dim tensorc::substitute(const Dim &dim, const Dim &variable, const Dim &value) {
  return dim.replace([&](const Dim &atom) { return atom == variable ? value : atom; });
}

Condition tensorc::substitute(const Condition &condition, const Dim &variable, const Dim &value) {
  return ne(substitute(condition.toDim(), variable, value), 0);
}

std::optional<Progression> Progression::match(const Dim &dim, const Dim &variable) {
  auto isVariable = [&](const Dim::Atom &atom) {
    return atom.symbol == variable.getAtom()->symbol;
  };
  Progression result;
  for (const Dim::Term &term : dim.getTerms()) {
    Dim part = Dim::sum({term});
    std::optional<Dim> factor = divideExactly(part, variable);
    if (factor.value_or(part).contains(isVariable))
      return std::nullopt;
    Dim &sum = factor ? result.step : result.first;
    sum = sum + factor.value_or(part);
  }
  return result;
}

std::optional<Progression> Progression::match(ArrayRef<Dim> values) {
  if (values.empty())
    return std::nullopt;
  Progression result{values[0], values.size() > 1 ? values[1] - values[0] : 0};
  for (auto [n, value] : llvm::enumerate(values))
    if (value != result.at(n))
      return std::nullopt;
  return result;
}

static Bounds getTypeBounds(Type type) {
  unsigned width = type.isIndex() ? 64 : std::min(type.getIntOrFloatBitWidth(), 64U);
  return width == 1 ? Bounds{0, 1} : Bounds{llvm::minIntN(width), llvm::maxIntN(width)};
}

static bool fits(const Dim &dim, Type type) {
  Bounds range = getTypeBounds(type);
  return range.contains(dim.getBounds().min) && range.contains(dim.getBounds().max);
}

/// Whether `dim` is small, and unlike the hashes and such that overflow on purpose.
static bool isTame(const Dim &dim) {
  int count = 0;
  return dim.isConstant() || (!dim.contains([&](const Dim::Atom &) {
           return ++count > atomLimit;
         }) && dim.isModerate());
}

Dim DimAnalysis::get(OpFoldResult scalar) {
  if (auto value = dyn_cast<Value>(scalar))
    return lookup({value, itself});
  APInt value = cast<IntegerAttr>(cast<Attribute>(scalar)).getValue();
  return value.getBitWidth() == 1 ? int64_t(value.getZExtValue()) : value.getSExtValue();
}

Shape DimAnalysis::get(ArrayRef<OpFoldResult> scalars) {
  return llvm::map_to_vector<4>(scalars, [&](OpFoldResult scalar) { return get(scalar); });
}

Condition DimAnalysis::getCondition(Value boolean) { return ne(get(boolean), 0); }

Dim DimAnalysis::getSize(Value tensor, int64_t axis) {
  int64_t size = cast<ShapedType>(tensor.getType()).getDimSize(axis);
  return ShapedType::isStatic(size) ? size : lookup({tensor, axis});
}

Shape DimAnalysis::getShape(Value tensor) {
  return llvm::map_to_vector<4>(llvm::seq(cast<ShapedType>(tensor.getType()).getRank()),
                                [&](int64_t axis) { return getSize(tensor, axis); });
}

void DimAnalysis::set(Value scalar, const Dim &dim) { remember({scalar, itself}, dim); }

void DimAnalysis::remember(Key key, const Dim &dim) {
  known[key] = dim;
  trail.push_back(key);
}

Dim DimAnalysis::lookup(Key key) {
  if (auto entry = known.find(key); entry != known.end())
    return entry->second;
  auto [value, part] = key;
  Type type = getElementTypeOrSelf(value);
  llvm::SaveAndRestore deeper(depth, depth + 1);
  std::optional<Dim> dim;
  if (depth < depthLimit && (part >= 0 || type.isIndex() || type.getIntOrFloatBitWidth() <= 64))
    dim = part == itself ? deriveScalar(value) : deriveSize(value, part);
  // Narrow arithmetic wraps, so it follows the algebra only while it stays in range.
  if (!dim || !isTame(*dim) || (part < 0 && !fits(*dim, type)))
    dim = part >= 0 ? Dim::symbol({.source = value, .axis = part})
                    : Dim::symbol({.bounds = getTypeBounds(type), .source = value, .isData = true});
  remember(key, *dim);
  return *dim;
}

static std::optional<Condition> compare(Predicate predicate, const Dim &a, const Dim &b,
                                        bool isBool) {
  if (predicate == Predicate::eq || predicate == Predicate::ne)
    return predicate == Predicate::eq ? eq(a, b) : ne(a, b);
  bool isUnsigned = predicate >= Predicate::ult;
  if (isUnsigned ? a.getBounds().min < 0 || b.getBounds().min < 0 : isBool)
    return std::nullopt;
  if (predicate == Predicate::slt || predicate == Predicate::ult)
    return lt(a, b);
  if (predicate == Predicate::sle || predicate == Predicate::ule)
    return le(a, b);
  return predicate == Predicate::sgt || predicate == Predicate::ugt ? lt(b, a) : le(b, a);
}

/// The result of an op that gives an `i1`.
static std::optional<Condition> decide(Operation *op, const Dim &a, const Dim &b) {
  if (auto comparison = dyn_cast<arith::CmpIOp>(op))
    return compare(comparison.getPredicate(), a, b, comparison.getLhs().getType().isInteger(1));
  if (isa<arith::AndIOp>(op))
    return both(ne(a, 0), ne(b, 0));
  if (isa<arith::OrIOp>(op))
    return either(ne(a, 0), ne(b, 0));
  return isa<arith::XOrIOp>(op) ? std::optional(ne(a, b)) : std::nullopt;
}

static std::optional<Dim> combine(Operation *op, const Dim &a, const Dim &b) {
  if (op->getResult(0).getType().isInteger(1)) {
    std::optional<Condition> condition = decide(op, a, b);
    return condition ? std::optional(condition->toDim()) : std::nullopt;
  }
  if (isa<arith::AddIOp, arith::SubIOp>(op))
    return isa<arith::AddIOp>(op) ? a + b : a - b;
  if (isa<arith::MulIOp>(op))
    return a * b;
  if (isa<arith::MinSIOp, arith::MaxSIOp>(op))
    return isa<arith::MinSIOp>(op) ? min(a, b) : max(a, b);
  if (b.getBounds().min <= 0)
    return std::nullopt;
  if (isa<arith::FloorDivSIOp, arith::CeilDivSIOp>(op))
    return isa<arith::FloorDivSIOp>(op) ? floorDiv(a, b) : ceilDiv(a, b);
  if (a.getBounds().min < 0)
    return std::nullopt;
  if (isa<arith::DivSIOp, arith::DivUIOp>(op))
    return floorDiv(a, b);
  return isa<arith::RemSIOp, arith::RemUIOp>(op) ? std::optional(mod(a, b)) : std::nullopt;
}

Dim tensorc::evaluate(AffineExpr expr, ArrayRef<Dim> operands, unsigned dimCount) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return constant.getValue();
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return operands[dim.getPosition()];
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return operands[dimCount + symbol.getPosition()];
  Dim a = evaluate(cast<AffineBinaryOpExpr>(expr).getLHS(), operands, dimCount);
  Dim b = evaluate(cast<AffineBinaryOpExpr>(expr).getRHS(), operands, dimCount);
  switch (expr.getKind()) {
  case AffineExprKind::Add:
    return a + b;
  case AffineExprKind::Mul:
    return a * b;
  case AffineExprKind::Mod:
    return mod(a, b);
  case AffineExprKind::FloorDiv:
    return floorDiv(a, b);
  default:
    return ceilDiv(a, b);
  }
}

std::optional<Dim> DimAnalysis::deriveArgument(BlockArgument argument) {
  scf::ForOp loop = scf::getForInductionVarOwner(argument);
  if (!loop || loop.getUnsignedCmp())
    return std::nullopt;
  // Even in a loop of one trip it is a symbol, so that its uses can be told from constants.
  int64_t first = std::min(get(loop.getLowerBound()).getBounds().min, INT64_MAX - 2);
  int64_t end = std::max(get(loop.getUpperBound()).getBounds().max, first + 2);
  return Dim::symbol({.bounds = {first, end - 1}, .source = argument});
}

std::optional<Dim> DimAnalysis::deriveScalar(Value scalar) {
  Operation *op = scalar.getDefiningOp();
  if (!op)
    return deriveArgument(cast<BlockArgument>(scalar));
  if (IntegerAttr constant; matchPattern(scalar, m_Constant(&constant)))
    return get(constant);
  if (auto dim = dyn_cast<tensor::DimOp>(op)) {
    std::optional<int64_t> axis = dim.getConstantIndex();
    auto type = dyn_cast<RankedTensorType>(dim.getSource().getType());
    if (!axis || !type || *axis < 0 || *axis >= type.getRank())
      return std::nullopt;
    return getSize(dim.getSource(), *axis);
  }
  if (auto extract = dyn_cast<tensor::ExtractOp>(op))
    return getElement(extract.getTensor(),
                      get(llvm::to_vector_of<OpFoldResult>(extract.getIndices())));
  if (op->getNumOperands() == 0 || op->getNumResults() != 1 ||
      !isa<arith::ArithDialect, affine::AffineDialect>(op->getDialect()) ||
      !llvm::all_of(op->getOperandTypes(), [](Type type) { return type.isIntOrIndex(); }))
    return std::nullopt;

  Shape operands = get(llvm::to_vector_of<OpFoldResult>(op->getOperands()));
  if (isa<affine::AffineApplyOp, affine::AffineMinOp, affine::AffineMaxOp>(op)) {
    AffineMap map = op->getAttrOfType<AffineMapAttr>("map").getValue();
    Dim result = evaluate(map.getResult(0), operands, map.getNumDims());
    for (AffineExpr expr : map.getResults().drop_front()) {
      Dim next = evaluate(expr, operands, map.getNumDims());
      result = isa<affine::AffineMinOp>(op) ? min(result, next) : max(result, next);
    }
    return result;
  }
  if (isa<arith::SelectOp>(op))
    return select(ne(operands[0], 0), operands[1], operands[2]);
  if (operands.size() == 2)
    return combine(op, operands[0], operands[1]);
  if (isa<arith::IndexCastOp, arith::ExtSIOp, arith::TruncIOp>(op))
    return op->getOperand(0).getType().isInteger(1) ? -operands[0] : operands[0];
  if (isa<arith::IndexCastUIOp, arith::ExtUIOp>(op) && operands[0].getBounds().min >= 0)
    return operands[0];
  return std::nullopt;
}

std::optional<Dim> DimAnalysis::deriveInputSize(BlockArgument input, int64_t axis) {
  auto function = cast<func::FuncOp>(input.getOwner()->getParentOp());
  auto module = dyn_cast_or_null<ModuleOp>(function->getParentOp());
  if (!module || !input.getOwner()->isEntryBlock() || function != getModelFunction(module) ||
      !module->hasAttr(Signature::attributeName))
    return std::nullopt;
  FailureOr<Signature> signature = Signature::read(module);
  if (failed(signature) || signature->inputs.size() != function.getNumArguments())
    return std::nullopt;
  const Axis &own = signature->inputs[input.getArgNumber()].axes[axis];
  auto createSymbol = [&] {
    return Dim::symbol(
        {.name = own.name, .bounds = {own.min, own.max}, .source = input, .axis = axis});
  };
  // The first axis with a name stands for all that have it.
  for (auto [port, argument] : llvm::zip_equal(signature->inputs, function.getArguments()))
    for (auto [index, other] : llvm::enumerate(port.axes))
      if (own.isTiedTo(other))
        return &other == &own ? createSymbol() : getSize(argument, int64_t(index));
  return createSymbol();
}

/// Guesses that every carried size is that of the initial value, and drops the guesses that one
/// trip does not confirm, until the rest confirm each other.
void DimAnalysis::solveCarriedSizes(Operation *op) {
  auto loop = cast<LoopLikeOpInterface>(op);
  SmallVector<std::pair<size_t, int64_t>> guesses;
  for (auto [index, carried] : llvm::enumerate(loop.getRegionIterArgs()))
    if (auto type = dyn_cast<RankedTensorType>(carried.getType()))
      for (int64_t axis : llvm::seq(type.getRank()))
        if (type.isDynamicDim(axis))
          guesses.emplace_back(index, axis);

  while (!guesses.empty()) {
    size_t start = trail.size();
    for (auto [index, axis] : guesses)
      remember({loop.getRegionIterArgs()[index], axis}, getSize(loop.getInits()[index], axis));
    auto confirmed = llvm::filter_to_vector(guesses, [&](auto guess) {
      auto [index, axis] = guess;
      return getSize(loop.getYieldedValues()[index], axis) == getSize(loop.getInits()[index], axis);
    });
    if (confirmed.size() == guesses.size())
      return;
    guesses.assign(confirmed);
    for (Key key : ArrayRef(trail).drop_front(start))
      if (isDefinedInside(key.first, op))
        known.erase(key);
    op->walk([&](Operation *inner) { solvedLoops.erase(inner); });
    solvedLoops.insert(op);
  }
}

std::optional<Dim> DimAnalysis::deriveLoopSize(Operation *loop, Value tensor, int64_t axis) {
  if (solvedLoops.insert(loop).second)
    solveCarriedSizes(loop);
  if (auto entry = known.find({tensor, axis}); entry != known.end())
    return entry->second;
  auto argument = dyn_cast<BlockArgument>(tensor);
  Value origin;
  if (auto whileLoop = dyn_cast<scf::WhileOp>(loop)) {
    if (!argument || argument.getOwner() == whileLoop.getAfterBody())
      origin =
          whileLoop.getConditionOp().getArgs()[argument ? argument.getArgNumber()
                                                        : cast<OpResult>(tensor).getResultNumber()];
  } else if (!argument) {
    origin = cast<scf::ForOp>(loop).getRegionIterArg(cast<OpResult>(tensor).getResultNumber());
  }
  if (!origin)
    return std::nullopt;
  Dim size = getSize(origin, axis);
  return isKnownOutside(size, loop) ? std::optional(size) : std::nullopt;
}

std::optional<Dim> DimAnalysis::deriveSize(Value tensor, int64_t axis) {
  auto result = dyn_cast<OpResult>(tensor);
  Operation *op = result ? result.getOwner() : tensor.getParentBlock()->getParentOp();
  if (isa<scf::ForOp, scf::WhileOp>(op))
    return deriveLoopSize(op, tensor, axis);
  if (!result)
    return isa<func::FuncOp>(op) ? deriveInputSize(cast<BlockArgument>(tensor), axis)
                                 : std::nullopt;

  using Size = std::optional<Dim>;
  return TypeSwitch<Operation *, Size>(op)
      .Case([&](DestinationStyleOpInterface op) {
        return getSize(op.getTiedOpOperand(result)->get(), axis);
      })
      .Case([&](tensor::EmptyOp op) { return get(op.getDynamicSize(axis)); })
      .Case([&](tensor::ExpandShapeOp op) { return get(op.getMixedOutputShape()[axis]); })
      .Case([&](tensor::CastOp op) {
        return op.getSource().getType().hasRank() ? Size(getSize(op.getSource(), axis)) : Size();
      })
      .Case([&](tensor::ExtractSliceOp op) {
        llvm::SmallBitVector kept = ~op.getDroppedDims();
        return get(op.getMixedSizes()[*std::next(kept.set_bits_begin(), axis)]);
      })
      .Case([&](tensor::CollapseShapeOp op) {
        Dim size = 1;
        SmallVector<ReassociationIndices> groups = op.getReassociationIndices();
        for (int64_t part : groups[axis])
          size = size * getSize(op.getSrc(), part);
        return size;
      })
      .Case([&](tensor::ConcatOp op) {
        if (axis != int64_t(op.getDim()))
          return getSize(op.getInputs()[0], axis);
        Dim size;
        for (Value input : op.getInputs())
          size = size + getSize(input, axis);
        return size;
      })
      .Case([&](tensor::PadOp op) {
        return get(op.getMixedLowPad()[axis]) + getSize(op.getSource(), axis) +
               get(op.getMixedHighPad()[axis]);
      })
      .Case([&](scf::IfOp op) {
        Dim size = getSize(op.thenYield().getOperand(result.getResultNumber()), axis);
        Dim other = getSize(op.elseYield().getOperand(result.getResultNumber()), axis);
        return size == other ? Size(size) : Size();
      })
      .Case([&](StretchOp op) {
        const int64_t *entry = llvm::find(op.getAxes(), axis);
        return entry == op.getAxes().end() ? getSize(op.getSource(), axis)
                                           : get(op.getSizes()[entry - op.getAxes().begin()]);
      })
      .Default(Size());
}
