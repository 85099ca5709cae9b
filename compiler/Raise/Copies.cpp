#include "compiler/Raise/Copies.h"

#include "compiler/Batch/Subset.h"
#include "compiler/Support/Constants.h"
#include "compiler/Support/OpKinds.h"
#include "compiler/Support/Skeleton.h"
#include "compiler/Support/Structure.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace tensorc;

/// Fewer copies than this gain too little from one op to have their constants joined for it.
static constexpr size_t joinedCopyMinimum = 4;

Attribute Copies::getNumber(Value value) {
  Attribute constant;
  if (!matchPattern(value, m_Constant(&constant)) || !isa<ShapedType>(value.getType()))
    return constant;
  auto splat = dyn_cast<SplatElementsAttr>(constant);
  return splat && splat.getNumElements() == 1 ? splat.getSplatValue<Attribute>() : Attribute();
}

static bool isSame(ArrayRef<Value> peers) {
  Attribute first;
  return llvm::all_equal(peers) ||
         (matchPattern(peers[0], m_Constant(&first)) && llvm::all_of(peers, [&](Value value) {
            Attribute other;
            return matchPattern(value, m_Constant(&other)) && other == first;
          }));
}

static bool haveOneType(ArrayRef<Value> peers) {
  return llvm::all_equal(ValueRange(peers).getTypes());
}

/// A constant that others read too would be stored twice.
static bool isOwnConstant(Value value) {
  return getConstantTensor(value) && value.hasOneUse() &&
         cast<ShapedType>(value.getType()).getRank() > 0;
}

static bool areTables(ArrayRef<Value> peers) {
  return llvm::all_of(peers, [&](Value value) {
    if (!isOwnConstant(value) || !isa<tensor::ExtractOp>(*value.user_begin()))
      return false;
    auto own = cast<ShapedType>(value.getType()), first = cast<ShapedType>(peers[0].getType());
    return own.getElementType() == first.getElementType() &&
           own.getShape().drop_front() == first.getShape().drop_front();
  });
}

std::optional<Progression> Copies::matchIntegers(ArrayRef<Value> peers) const {
  if (!peers[0].getType().isIntOrIndex() || peers[0].getType().isInteger(1))
    return std::nullopt;
  return Progression::match(dims.get(llvm::to_vector_of<OpFoldResult>(peers)));
}

Peers Copies::classify(ArrayRef<Value> peers) {
  using enum Peers::Kind;
  Peers::Kind kind = isSame(peers)                        ? Same
                     : areTables(peers)                   ? Tables
                     : !haveOneType(peers)                ? Computed
                     : matchIntegers(peers)               ? Counted
                     : llvm::all_of(peers, getNumber)     ? Numbers
                     : llvm::all_of(peers, isOwnConstant) ? Weights
                                                          : Computed;
  joinsConstants |= kind == Weights || kind == Tables;
  return {SmallVector<Value>(peers), kind};
}

bool Copies::matchSlices(Repeat &repeat) {
  auto slices = llvm::map_to_vector(repeat.ops, [](Operation *op) { return *Subset::match(op); });
  Shape sizes = dims.get(slices[0].sizes);
  Shape strides = dims.get(slices[0].strides);
  if (llvm::any_of(slices, [&](const Subset &slice) {
        return slice.tensor.getType() != slices[0].tensor.getType() ||
               dims.get(slice.sizes) != sizes || dims.get(slice.strides) != strides;
      }))
    return false;
  for (int64_t axis : llvm::seq(slices[0].getRank())) {
    Shape &offsets = repeat.offsets.emplace_back(llvm::map_to_vector<4>(
        slices, [&](const Subset &slice) { return dims.get(slice.offsets[axis]); }));
    std::optional<Progression> offset = Progression::match(offsets);
    // Windows that overlap or leave gaps would become a gather, which is slower than slices. Single
    // entries may be picked in any order.
    bool isRegular = offset && (offset->step == 0 || sizes[axis] == 1 ||
                                (offset->step == sizes[axis] && strides[axis] == 1));
    if (!isRegular && !(sizes[axis] == 1 && offsets.size() >= joinedCopyMinimum &&
                        llvm::all_of(offsets, std::mem_fn(&Dim::isConstant))))
      return false;
    stepsThroughTensor |= !llvm::all_equal(offsets);
  }
  repeat.inputs.push_back(
      classify(llvm::map_to_vector(slices, [](const Subset &s) { return s.tensor; })));
  return true;
}

bool Copies::matchOps(Repeat &repeat) {
  // The axis of a size must stay a constant.
  if (!isMemoryEffectFree(repeat.ops[0]) || isa<tensor::DimOp, arith::ConstantOp>(repeat.ops[0]))
    return false;
  Skeleton first(repeat.ops[0]);
  repeat.inputs.resize(first.openUses.size());
  for (Operation *op : repeat.ops) {
    Skeleton own(op);
    if (own.words != first.words)
      return false;
    for (auto [inputs, use] : llvm::zip_equal(repeat.inputs, own.openUses))
      inputs.values.push_back(use->get());
  }
  for (Peers &inputs : repeat.inputs)
    inputs = classify(inputs.values);
  return true;
}

/// Records the ops that compute the values, so that the inputs of those are matched in turn.
bool Copies::matchProducers(ArrayRef<Value> peers) {
  Repeat repeat;
  for (Value value : peers) {
    auto result = dyn_cast<OpResult>(value);
    if (!result || result.getType() != peers[0].getType() ||
        result.getParentBlock() != results[0].getParentBlock() ||
        result.getResultNumber() != cast<OpResult>(peers[0]).getResultNumber() ||
        result.getOwner()->getName() != peers[0].getDefiningOp()->getName())
      return false;
    repeat.ops.push_back(result.getOwner());
  }
  Operation *first = repeat.ops[0];
  if (auto *known = repeats.find(first); known != repeats.end())
    return known->second.ops == repeat.ops;
  if (!(isa<tensor::ExtractSliceOp>(first) ? matchSlices(repeat) : matchOps(repeat)))
    return false;
  repeats.insert({first, std::move(repeat)});
  return true;
}

bool Copies::match() {
  if (!matchProducers(results))
    return false;
  // Breadth first, so that unlike copies are given up on early.
  for (size_t next = 0; next < repeats.size(); ++next)
    for (const Peers &peers : SmallVector<Peers>((repeats.begin() + next)->second.inputs))
      if (peers.kind == Peers::Kind::Computed && !matchProducers(peers.values))
        return false;
  return llvm::all_equal(
      llvm::map_to_vector(results, [&](Value piece) { return dims.getShape(piece); }));
}

/// Whether doing the op a second time, for another user, costs next to nothing. The check of a
/// gather reads its indices through such ops.
static bool isCheap(Operation *op) {
  if (isa<tensor::EmptyOp, linalg::FillOp, tensor::ExtractSliceOp>(op) || isReshape(op) ||
      !isa<TensorType>(op->getResult(0).getType()))
    return true;
  auto generic = dyn_cast<linalg::GenericOp>(op);
  return generic && isElementwise(generic) && generic.getNumDpsInputs() == 1 &&
         getElementTypeOrSelf(op->getResult(0)).isInteger();
}

bool Copies::pays(Operation *user) const {
  SmallVector<Operation *> ops;
  for (const auto &[first, repeat] : repeats)
    llvm::append_range(ops, repeat.ops);
  DenseSet<Operation *> members(llvm::from_range, ops);
  members.insert(user);
  auto computes = [](Operation *op) {
    return isa<linalg::LinalgOp, linalg::SoftmaxOp>(op) &&
           !isa<linalg::FillOp, linalg::TransposeOp, linalg::BroadcastOp>(op);
  };
  auto isComputedTwice = [&](Operation *op) {
    return !isCheap(op) && llvm::any_of(op->getUsers(), [&](Operation *other) {
      return !members.contains(op->getBlock()->findAncestorOpInBlock(*other));
    });
  };
  // A convolution with weights for each copy would be a grouped one, which is slower.
  auto slides = [](Operation *op) {
    return isa<linalg::LinalgOp>(op) &&
           llvm::any_of(cast<linalg::LinalgOp>(op).getIndexingMapsArray(), isWindow);
  };
  bool gains = joinsConstants ? results.size() >= joinedCopyMinimum && llvm::none_of(ops, slides)
                              : stepsThroughTensor;
  return gains && llvm::any_of(ops, computes) && llvm::none_of(ops, isComputedTwice);
}
