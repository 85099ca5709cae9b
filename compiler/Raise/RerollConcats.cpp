// Finds the loops that tracing unrolled, and makes loops of them again for raising to remove.
//
//   concat(f(x[0]), f(x[1]), f(x[2]))    =>    scf.for %i { y[%i] = f(x[%i]) }
//
// Each operand of the concatenation is a lane. Walking up from them in step, the lanes must meet
// the same value, alike ops, or scalars that can be told from the lane's number. It pays when the
// lanes step through a tensor, compute something, and have no other users.

#include "compiler/Batch/Subset.h"
#include "compiler/Batch/Variance.h"
#include "compiler/Dialect/Ops.h"
#include "compiler/Raise/Passes.h"
#include "compiler/Shape/DimValues.h"
#include "compiler/Support/DeadOps.h"
#include "compiler/Support/Remarks.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace tensorc {
#define GEN_PASS_DEF_REROLLCONCATSPASS
#include "compiler/Raise/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;

namespace {
/// One value of each lane.
using Lanes = SmallVector<Value>;

/// One op of each lane.
struct Repeat {
  SmallVector<Operation *> ops;
  /// For each of `getInputs` of an op. For a slice, for its source alone.
  SmallVector<Lanes> inputs;
  /// For a slice: its offset on each axis, by lane.
  SmallVector<Progression> offsets;
};

class Reroller {
public:
  explicit Reroller(tensor::ConcatOp concat) : concat(concat) {}
  bool match();
  void rewrite();

private:
  bool matchLanes(const Lanes &lanes);
  bool matchSlices(Repeat &repeat);
  bool pays();
  std::optional<Progression> matchIntegers(const Lanes &lanes);

  tensor::ConcatOp concat;
  DimAnalysis dims;
  /// Keyed by the op of the first lane.
  llvm::MapVector<Operation *, Repeat> repeats;
  bool stepsThroughTensor = false;
};
} // namespace

/// The attribute of a constant scalar, or of the only element of a constant tensor.
static Attribute getLoneConstant(Value value) {
  Attribute constant;
  if (!matchPattern(value, m_Constant(&constant)) || !isa<ShapedType>(value.getType()))
    return constant;
  auto splat = dyn_cast<SplatElementsAttr>(constant);
  return splat && splat.getNumElements() == 1 ? splat.getSplatValue<Attribute>() : Attribute();
}

static bool isSame(const Lanes &lanes) {
  Attribute first;
  return llvm::all_equal(lanes) ||
         (matchPattern(lanes[0], m_Constant(&first)) && llvm::all_of(lanes, [&](Value value) {
            Attribute other;
            return matchPattern(value, m_Constant(&other)) && other == first;
          }));
}

/// Whether two ops differ at most in what they take from outside themselves.
static bool areAlike(Operation *a, Operation *b) {
  DenseMap<Value, Value> twins;
  return OperationEquivalence::isEquivalentTo(
      a, b,
      [&](Value x, Value y) {
        return success(isDefinedInside(x, a) ? twins.lookup(x) == y : !isDefinedInside(y, b));
      },
      [&](Value x, Value y) { twins[x] = y; }, OperationEquivalence::IgnoreLocations);
}

std::optional<Progression> Reroller::matchIntegers(const Lanes &lanes) {
  if (!lanes[0].getType().isIntOrIndex() || lanes[0].getType().isInteger(1))
    return std::nullopt;
  return Progression::match(dims.get(llvm::to_vector_of<OpFoldResult>(lanes)));
}

bool Reroller::matchSlices(Repeat &repeat) {
  auto slices = llvm::map_to_vector(repeat.ops, [](Operation *op) { return *Subset::match(op); });
  Shape sizes = dims.get(slices[0].sizes);
  Shape strides = dims.get(slices[0].strides);
  if (llvm::any_of(slices, [&](const Subset &slice) {
        return slice.tensor.getType() != slices[0].tensor.getType() ||
               dims.get(slice.sizes) != sizes || dims.get(slice.strides) != strides;
      }))
    return false;
  for (int64_t axis : llvm::seq(slices[0].getRank())) {
    std::optional<Progression> offset = Progression::match(llvm::map_to_vector<4>(
        slices, [&](const Subset &slice) { return dims.get(slice.offsets[axis]); }));
    // Windows that overlap or leave gaps would become a gather, which is slower than slices.
    if (!offset || (offset->step != 0 && sizes[axis] != 1 &&
                    (offset->step != sizes[axis] || strides[axis] != 1)))
      return false;
    stepsThroughTensor |= offset->step != 0;
    repeat.offsets.push_back(*offset);
  }
  repeat.inputs.push_back(llvm::map_to_vector(slices, [](const Subset &s) { return s.tensor; }));
  return true;
}

/// Accepts the lanes, or records their ops so that the inputs of those are matched in turn.
bool Reroller::matchLanes(const Lanes &lanes) {
  if (llvm::any_of(lanes, [&](Value value) { return value.getType() != lanes[0].getType(); }))
    return false;
  if (isSame(lanes) || matchIntegers(lanes) || llvm::all_of(lanes, getLoneConstant))
    return true;
  Repeat repeat;
  for (Value value : lanes) {
    auto result = dyn_cast<OpResult>(value);
    if (!result || result.getParentBlock() != concat->getBlock() ||
        result.getResultNumber() != cast<OpResult>(lanes[0]).getResultNumber() ||
        result.getOwner()->getName() != lanes[0].getDefiningOp()->getName())
      return false;
    repeat.ops.push_back(result.getOwner());
  }
  Operation *first = repeat.ops[0];
  if (auto *known = repeats.find(first); known != repeats.end())
    return known->second.ops == repeat.ops;

  if (isa<tensor::ExtractSliceOp>(first)) {
    if (!matchSlices(repeat))
      return false;
  } else {
    // The axis of a size must stay a constant.
    if (!isMemoryEffectFree(first) || isa<tensor::DimOp>(first) ||
        !llvm::all_of(repeat.ops, [&](Operation *op) { return areAlike(first, op); }))
      return false;
    repeat.inputs.resize(getInputs(first).size());
    for (Operation *op : repeat.ops)
      for (auto [inputs, use] : llvm::zip_equal(repeat.inputs, getInputs(op)))
        inputs.push_back(use->get());
  }
  repeats.insert({first, std::move(repeat)});
  return true;
}

bool Reroller::pays() {
  SmallVector<Operation *> ops;
  for (auto &[first, repeat] : repeats)
    llvm::append_range(ops, repeat.ops);
  DenseSet<Operation *> members(llvm::from_range, ops);
  members.insert(concat);
  auto computes = [](Operation *op) {
    return isa<linalg::LinalgOp, linalg::SoftmaxOp>(op) &&
           !isa<linalg::FillOp, linalg::TransposeOp, linalg::BroadcastOp>(op);
  };
  auto isComputedTwice = [&](Operation *op) {
    return !isa<tensor::EmptyOp, linalg::FillOp, tensor::ExtractSliceOp>(op) &&
           isa<TensorType>(op->getResult(0).getType()) &&
           llvm::any_of(op->getUsers(), [&](Operation *user) {
             return !members.contains(concat->getBlock()->findAncestorOpInBlock(*user));
           });
  };
  return stepsThroughTensor && llvm::any_of(ops, computes) && llvm::none_of(ops, isComputedTwice);
}

bool Reroller::match() {
  if (concat.getNumOperands() < 2 || !matchLanes(Lanes(concat.getInputs())))
    return false;
  // Breadth first, so that unlike lanes are given up on early.
  for (size_t next = 0; next < repeats.size(); ++next)
    for (const Lanes &lanes : SmallVector<Lanes>((repeats.begin() + next)->second.inputs))
      if (!matchLanes(lanes))
        return false;
  return pays() && llvm::all_equal(llvm::map_to_vector(
                       concat.getInputs(), [&](Value piece) { return dims.getShape(piece); }));
}

void Reroller::rewrite() {
  ImplicitLocOpBuilder b(concat.getLoc(), concat);
  DimValues values(concat->getParentOfType<func::FuncOp>().front());
  auto getMixed = [&](ShapedType type, ArrayRef<Dim> shape) {
    Sizes sizes;
    for (auto [axis, size] : llvm::enumerate(shape))
      sizes.push_back(type.isDynamicDim(axis) ? values.get(size) : values.getMixed(size));
    return sizes;
  };
  Value whole = tensor::EmptyOp::create(b, getMixed(concat.getType(), dims.getShape(concat)),
                                        concat.getType().getElementType());
  auto loop = scf::ForOp::create(b, values.get(0), values.get(concat.getNumOperands()),
                                 values.get(1), whole);
  b.setInsertionPointToEnd(loop.getBody());
  Dim lane = Dim::symbol({.source = loop.getInductionVar()});

  IRMapping copies;
  auto getValue = [&](const Lanes &lanes) -> Value {
    if (isSame(lanes))
      return lanes[0];
    Type type = lanes[0].getType();
    if (std::optional<Progression> integers = matchIntegers(lanes))
      return values.get(integers->at(lane), type);
    if (!llvm::all_of(lanes, getLoneConstant))
      return copies.lookup(lanes[0]);
    auto tableType = RankedTensorType::get(std::ssize(lanes), getElementTypeOrSelf(type));
    Value table = values.getConstant(
        DenseElementsAttr::get(tableType, llvm::map_to_vector(lanes, getLoneConstant)));
    Value element = tensor::ExtractOp::create(b, table, loop.getInductionVar());
    return isa<TensorType>(type) ? tensor::FromElementsOp::create(b, type, element) : element;
  };
  auto ordered = repeats.takeVector();
  llvm::sort(ordered, [](const auto &x, const auto &y) {
    return x.first != y.first && x.first->isBeforeInBlock(y.first);
  });
  for (auto &[first, repeat] : ordered) {
    SmallVector<Value> inputs = llvm::map_to_vector(repeat.inputs, getValue);
    Operation *copy = nullptr;
    if (auto slice = dyn_cast<tensor::ExtractSliceOp>(first)) {
      Sizes offsets = llvm::map_to_vector(repeat.offsets, [&](const Progression &offset) {
        return values.getMixed(offset.at(lane));
      });
      copy = tensor::ExtractSliceOp::create(b, slice.getLoc(), slice.getType(), inputs[0], offsets,
                                            slice.getMixedSizes(), slice.getMixedStrides());
    } else {
      copy = b.clone(*first);
      for (auto [use, input] : llvm::zip_equal(getInputs(copy), inputs))
        use->set(input);
    }
    copies.map(first->getResults(), copy->getResults());
  }
  auto axis = int64_t(concat.getDim());
  Value offset = values.get(lane * dims.getSize(concat.getOperand(0), axis));
  scf::YieldOp::create(b, insertRange(b, getValue(Lanes(concat.getInputs())),
                                      loop.getRegionIterArg(0), axis, offset));
  remarkPassed(concat.getLoc(), "raise",
               "these " + Twine(concat.getNumOperands()) +
                   " parts are the trips of an unrolled loop");
  concat.replaceAllUsesWith(loop.getResult(0));
}

namespace {
struct RerollConcatsPass : tensorc::impl::RerollConcatsPassBase<RerollConcatsPass> {
  void runOnOperation() override {
    // What a rewrite erases stands before its concatenation, so the walk has passed it.
    getOperation().walk([](tensor::ConcatOp concat) {
      if (Reroller reroller(concat); reroller.match()) {
        reroller.rewrite();
        eraseIfDead(concat);
      }
    });
  }
};
} // namespace
