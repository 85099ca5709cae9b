// The part of DimAnalysis that follows an element of an integer tensor back to how it was made.
#include "compiler/Shape/DimAnalysis.h"
#include "compiler/Support/Constants.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace tensorc;

namespace {
class ElementFinder {
public:
  ElementFinder(DimAnalysis &dims, function_ref<Dim(const Dim &)> simplify)
      : dims(dims), simplify(simplify) {}
  std::optional<Dim> find(Value tensor, ArrayRef<Dim> indices);

private:
  std::optional<Dim> findInConstant(ElementsAttr table, ArrayRef<Dim> indices);
  std::optional<Dim> findInMap(linalg::LinalgOp op, ArrayRef<Dim> indices);
  std::optional<Dim> findInConcat(tensor::ConcatOp op, Shape indices);
  std::optional<Dim> findInSlice(tensor::ExtractSliceOp op, ArrayRef<Dim> indices);
  std::optional<Dim> findInReshape(Operation *op, ArrayRef<Dim> indices);

  DimAnalysis &dims;
  function_ref<Dim(const Dim &)> simplify;
  /// Nothing is remembered, so this bounds the time.
  int stepsLeft = 64;
};
} // namespace

/// Succeeds if the table is linear along the axes whose index is not a constant.
static std::optional<Dim> findInTable(ArrayRef<int64_t> shape, ArrayRef<Dim> indices,
                                      function_ref<Dim(int64_t)> read) {
  SmallVector<int64_t> strides = computeStrides(shape);
  SmallVector<int64_t> box(shape);
  int64_t origin = 0;
  for (auto [index, size, stride] : llvm::zip_equal(indices, box, strides)) {
    if (!Bounds{0, size - 1}.contains(index.getConstant().value_or(0)))
      return std::nullopt;
    origin += index.getConstant().value_or(0) * stride;
    size = index.isConstant() ? 1 : size;
  }
  Dim first = read(origin);
  Shape steps;
  for (auto [size, stride] : llvm::zip_equal(box, strides))
    steps.push_back(size > 1 ? read(origin + stride) - first : 0);
  auto predict = [&](const auto &position) {
    Dim value = first;
    for (auto [index, step] : llvm::zip_equal(position, steps))
      value = value + step * index;
    return value;
  };
  SmallVector<int64_t> boxStrides = computeStrides(box);
  for (int64_t next : llvm::seq<int64_t>(1, std::max<int64_t>(llvm::product_of(box), 1))) {
    SmallVector<int64_t> position = delinearize(next, boxStrides);
    if (read(origin + linearize(position, strides)) != predict(position))
      return std::nullopt;
  }
  return predict(indices);
}

std::optional<Dim> ElementFinder::findInConstant(ElementsAttr table, ArrayRef<Dim> indices) {
  if (auto splat = dyn_cast<SplatElementsAttr>(table))
    return dims.get(splat.getSplatValue<Attribute>());
  int64_t bytes = getElementBytes(table.getElementType());
  FailureOr<ConstantData> data = ConstantData::get(table);
  if (failed(data))
    return std::nullopt;
  return findInTable(table.getShapedType().getShape(), indices, [&](int64_t position) -> Dim {
    uint64_t bits = 0;
    std::memcpy(&bits, data->getBytes().data() + position * bytes, bytes);
    return llvm::SignExtend64(bits, 8 * bytes);
  });
}

std::optional<Dim> ElementFinder::findInMap(linalg::LinalgOp op, ArrayRef<Dim> indices) {
  AffineMap output = op.getIndexingMapsArray().back();
  if (op->getNumResults() != 1 || !output.isPermutation())
    return std::nullopt;
  Shape loops(indices.size());
  for (auto [axis, index] : llvm::enumerate(indices))
    loops[output.getDimPosition(axis)] = index;

  auto findInside = [&](Value value) -> std::optional<Dim> {
    if (auto index = value.getDefiningOp<linalg::IndexOp>())
      return loops[index.getDim()];
    auto argument = dyn_cast<BlockArgument>(value);
    if (!argument)
      return std::nullopt;
    OpOperand *operand = op.getMatchingOpOperand(argument);
    if (!isa<ShapedType>(operand->get().getType()))
      return dims.get(operand->get());
    return find(operand->get(),
                llvm::map_to_vector<4>(op.getMatchingIndexingMap(operand).getResults(),
                                       [&](AffineExpr expr) { return evaluate(expr, loops); }));
  };
  bool isFound = true;
  Dim formula = dims.get(op.getBlock()->getTerminator()->getOperand(0));
  formula = formula.replace([&](const Dim &atom) {
    const Symbol *symbol = atom.getAtom()->symbol.get();
    if (!symbol || !symbol->source || !isDefinedInside(symbol->source, op))
      return atom;
    std::optional<Dim> value = findInside(symbol->source);
    isFound &= value.has_value();
    return value.value_or(atom);
  });
  return isFound ? std::optional(formula) : std::nullopt;
}

std::optional<Dim> ElementFinder::findInConcat(tensor::ConcatOp op, Shape indices) {
  Dim &index = indices[op.getDim()];
  for (Value part : op.getInputs()) {
    Dim size = dims.getSize(part, int64_t(op.getDim()));
    if (lt(index, size).isTrue())
      return find(part, indices);
    if (!lt(index, size).isFalse())
      break;
    index = index - size;
  }
  return std::nullopt;
}

std::optional<Dim> ElementFinder::findInSlice(tensor::ExtractSliceOp op, ArrayRef<Dim> indices) {
  Shape position = dims.get(op.getMixedOffsets());
  Shape strides = dims.get(op.getMixedStrides());
  llvm::SmallBitVector kept = ~op.getDroppedDims();
  for (auto [axis, index] : llvm::zip_equal(kept.set_bits(), indices))
    position[axis] = position[axis] + index * strides[axis];
  return find(op.getSource(), position);
}

/// Follows casts, and reshapes that only add or drop axes of size 1.
std::optional<Dim> ElementFinder::findInReshape(Operation *op, ArrayRef<Dim> indices) {
  if (!isa<RankedTensorType>(op->getOperand(0).getType()))
    return std::nullopt;
  Shape from = dims.getShape(op->getOperand(0));
  Shape position(from.size(), 0);
  size_t axis = 0;
  for (auto [size, index] : llvm::zip_equal(dims.getShape(op->getResult(0)), indices)) {
    if (size == 1)
      continue;
    while (axis < from.size() && from[axis] == 1)
      ++axis;
    if (axis == from.size() || from[axis] != size)
      return std::nullopt;
    position[axis++] = index;
  }
  return find(op->getOperand(0), position);
}

std::optional<Dim> ElementFinder::find(Value tensor, ArrayRef<Dim> indices) {
  Operation *op = tensor.getDefiningOp();
  Type type = getElementTypeOrSelf(tensor);
  if (!op || --stepsLeft < 0 || !type.isInteger() || type.getIntOrFloatBitWidth() > 64)
    return std::nullopt;
  if (ElementsAttr table = getConstantTensor(tensor))
    return findInConstant(table, indices);
  return TypeSwitch<Operation *, std::optional<Dim>>(op)
      .Case([&](tensor::FromElementsOp op) {
        return findInTable(op.getType().getShape(), indices, [&](int64_t position) {
          Dim element = dims.get(op.getElements()[position]);
          return simplify ? simplify(element) : element;
        });
      })
      .Case([&](linalg::LinalgOp op) { return findInMap(op, indices); })
      .Case([&](tensor::ConcatOp op) { return findInConcat(op, Shape(indices)); })
      .Case([&](tensor::ExtractSliceOp op) { return findInSlice(op, indices); })
      .Case<tensor::CastOp, tensor::CollapseShapeOp, tensor::ExpandShapeOp>(
          [&](Operation *op) { return findInReshape(op, indices); })
      .Default(std::nullopt);
}

std::optional<Dim> DimAnalysis::getElement(Value tensor, ArrayRef<Dim> indices,
                                           function_ref<Dim(const Dim &)> simplify) {
  return ElementFinder(*this, simplify).find(tensor, indices);
}
