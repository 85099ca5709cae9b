// Finds the loops that tracing unrolled, and makes loops of them again for raising to remove.
//
//   concat(f(x[0], w0), f(x[1], w1), f(x[2], w2))    =>    scf.for %i { y[%i] = f(x[%i], w[%i]) }
//
// The operands may be all of the concatenation's, or a run of them. Copies.h says when that is
// legal, and when it pays.

#include "compiler/Batch/Axes.h"
#include "compiler/Dialect/Ops.h"
#include "compiler/Raise/Copies.h"
#include "compiler/Raise/Passes.h"
#include "compiler/Shape/DimValues.h"
#include "compiler/Support/DeadOps.h"
#include "compiler/Support/Remarks.h"
#include "compiler/Support/Skeleton.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace tensorc {
#define GEN_PASS_DEF_REROLLCONCATSPASS
#include "compiler/Raise/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;

namespace {
/// Emits the loop that concatenates the copies' results, before `concat`.
class Reroller {
public:
  Reroller(tensor::ConcatOp concat, Copies &copies, DimAnalysis &dims)
      : b(concat.getLoc(), concat), axis(int64_t(concat.getDim())), copies(copies), dims(dims),
        values(concat->getParentOfType<func::FuncOp>().front()) {}

  Value emit();

private:
  Value lookUp(Type type, ArrayRef<Attribute> numbers);
  Value lookUp(ArrayRef<int64_t> indices);
  Value join(ValueRange constants);
  Value getValue(const Peers &peers);
  void setInput(OpOperand &use, const Peers &peers);
  Operation *emitSlice(tensor::ExtractSliceOp slice, const Repeat &repeat);

  ImplicitLocOpBuilder b;
  int64_t axis;
  Copies &copies;
  DimAnalysis &dims;
  DimValues values;
  scf::ForOp loop;
  /// The number of the copy.
  Dim number;
  IRMapping emitted;
};
} // namespace

Value Reroller::lookUp(Type type, ArrayRef<Attribute> numbers) {
  Value table = values.getConstant(
      DenseElementsAttr::get(RankedTensorType::get(std::ssize(numbers), type), numbers));
  return tensor::ExtractOp::create(b, table, loop.getInductionVar());
}

Value Reroller::lookUp(ArrayRef<int64_t> indices) {
  return arith::IndexCastOp::create(b, b.getIndexType(),
                                    lookUp(b.getI64Type(), b.getI64ArrayAttr(indices).getValue()));
}

/// The constants, one after the other along their first axis. That folds later.
Value Reroller::join(ValueRange constants) {
  OpBuilder outside(loop);
  return tensor::ConcatOp::create(outside, b.getLoc(), 0, constants);
}

Value Reroller::getValue(const Peers &input) {
  ArrayRef<Value> peers = input.values;
  Type type = peers[0].getType();
  switch (input.kind) {
  case Peers::Kind::Same:
    return peers[0];
  case Peers::Kind::Counted:
    return values.get(copies.matchIntegers(peers)->at(number), type);
  case Peers::Kind::Numbers: {
    if (type.isIndex())
      return lookUp(
          llvm::map_to_vector(peers, [](Value one) { return *getConstantIntValue(one); }));
    Value element =
        lookUp(getElementTypeOrSelf(type), llvm::map_to_vector(peers, Copies::getNumber));
    return isa<TensorType>(type) ? tensor::FromElementsOp::create(b, type, element) : element;
  }
  case Peers::Kind::Weights: {
    SmallVector<int64_t> shape(cast<ShapedType>(type).getShape());
    SmallVector<ReassociationIndices> groups = {{0, 1}};
    for (int64_t inner = 2; inner <= std::ssize(shape); ++inner)
      groups.push_back({inner});
    shape.insert(shape.begin(), std::ssize(peers));
    Value joined = join(peers);
    OpBuilder outside(loop);
    Value stack = tensor::ExpandShapeOp::create(
        outside, b.getLoc(), cast<ShapedType>(type).clone(shape), joined, groups);
    return extractEntry(b, stack, 0, loop.getInductionVar(), type);
  }
  case Peers::Kind::Tables:
    return join(peers);
  case Peers::Kind::Computed:
    return emitted.lookup(peers[0]);
  }
  llvm_unreachable("unknown kind");
}

/// `use` belongs to a clone of the first copy's op.
void Reroller::setInput(OpOperand &use, const Peers &peers) {
  if (peers.kind != Peers::Kind::Same)
    use.set(getValue(peers));
  if (peers.kind != Peers::Kind::Tables)
    return;
  SmallVector<int64_t> starts = {0};
  for (Value table : ArrayRef(peers.values).drop_back())
    starts.push_back(starts.back() + cast<ShapedType>(table.getType()).getDimSize(0));
  Value start = lookUp(starts);
  OpOperand &row = cast<tensor::ExtractOp>(use.getOwner()).getIndicesMutable()[0];
  OpBuilder inside(use.getOwner());
  row.set(arith::AddIOp::create(inside, b.getLoc(), row.get(), start));
}

Operation *Reroller::emitSlice(tensor::ExtractSliceOp slice, const Repeat &repeat) {
  Sizes offsets;
  for (const Shape &byCopy : repeat.offsets) {
    if (std::optional<Progression> offset = Progression::match(byCopy))
      offsets.push_back(values.getMixed(offset->at(number)));
    else
      offsets.push_back(
          lookUp(llvm::map_to_vector(byCopy, [](const Dim &one) { return *one.getConstant(); })));
  }
  return tensor::ExtractSliceOp::create(b, slice.getLoc(), slice.getType(),
                                        getValue(repeat.inputs[0]), offsets, slice.getMixedSizes(),
                                        slice.getMixedStrides());
}

Value Reroller::emit() {
  auto type = cast<ShapedType>(copies.results[0].getType());
  int64_t count = std::ssize(copies.results);
  Shape shape = dims.getShape(copies.results[0]);
  Dim length = shape[axis];
  shape[axis] = length * count;
  Sizes sizes;
  for (auto [own, size] : llvm::enumerate(shape))
    sizes.push_back(type.isDynamicDim(own) ? values.get(size) : values.getMixed(size));
  Value whole = tensor::EmptyOp::create(b, sizes, type.getElementType());
  loop = scf::ForOp::create(b, values.get(0), values.get(count), values.get(1), whole);
  b.setInsertionPointToEnd(loop.getBody());
  number = Dim::symbol({.source = loop.getInductionVar()});

  auto ordered = copies.repeats.takeVector();
  llvm::sort(ordered, [](const auto &x, const auto &y) {
    return x.first != y.first && x.first->isBeforeInBlock(y.first);
  });
  for (auto &[first, repeat] : ordered) {
    auto slice = dyn_cast<tensor::ExtractSliceOp>(first);
    Operation *copy = slice ? emitSlice(slice, repeat) : first->clone();
    if (!slice) {
      Skeleton skeleton(copy);
      for (auto [use, peers] : llvm::zip_equal(skeleton.openUses, repeat.inputs))
        setInput(*use, peers);
      b.insert(copy);
    }
    emitted.map(first->getResults(), copy->getResults());
  }
  scf::YieldOp::create(b, insertRange(b, emitted.lookup(copies.results[0]),
                                      loop.getRegionIterArg(0), axis, values.get(number * length)));
  remarkPassed(b.getLoc(), "raise",
               "these " + Twine(count) + " parts are the trips of an unrolled loop");
  return loop.getResult(0);
}

/// The concatenation of these operands as a loop, or null.
static Value reroll(tensor::ConcatOp concat, ValueRange operands, DimAnalysis &dims) {
  Copies copies(operands, dims);
  return operands.size() >= 2 && copies.match() && copies.pays(concat)
             ? Reroller(concat, copies, dims).emit()
             : Value();
}

/// The operands, with each long run of copies replaced by its loop.
static SmallVector<Value> rerollRuns(tensor::ConcatOp concat, DimAnalysis &dims) {
  constexpr size_t runMinimum = 4;
  SmallVector<Value> parts;
  for (ValueRange rest = concat.getInputs(); !rest.empty();) {
    size_t length = 1;
    while (rest.size() >= runMinimum && length < rest.size() &&
           Copies(rest.slice(length - 1, 2), dims).match())
      ++length;
    ValueRange run = rest.take_front(length);
    if (Value loop = length >= runMinimum && length < concat.getNumOperands()
                         ? reroll(concat, run, dims)
                         : Value())
      parts.push_back(loop);
    else
      llvm::append_range(parts, run);
    rest = rest.drop_front(length);
  }
  return parts;
}

namespace {
struct RerollConcatsPass : tensorc::impl::RerollConcatsPassBase<RerollConcatsPass> {
  void runOnOperation() override {
    // What a rewrite erases stands before its concatenation, so the walk has passed it.
    getOperation().walk([](tensor::ConcatOp concat) {
      DimAnalysis dims;
      Value whole = reroll(concat, concat.getInputs(), dims);
      SmallVector<Value> parts = whole ? SmallVector<Value>{whole} : rerollRuns(concat, dims);
      if (parts.size() == concat.getNumOperands())
        return;
      ImplicitLocOpBuilder b(concat.getLoc(), concat);
      concat.replaceAllUsesWith(
          whole ? b.createOrFold<tensor::CastOp>(concat.getType(), whole)
                : tensor::ConcatOp::create(b, concat.getType(), concat.getDim(), parts));
      eraseIfDead(concat);
    });
  }
};
} // namespace
