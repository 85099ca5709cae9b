// A kernel grows from its root by taking the first user of its results, for as long as that pays.
// Three shapes of kernel come out, whatever the ops were called in the model:
//
//  - A contraction or a window, then elementwise ops over the same loops: its epilogue.
//  - Elementwise ops and reductions along rows that fit in cache: softmax and the norms.
//  - A product of two activations, such row ops, and a second product: attention.

#include "compiler/Fuse/Grouping.h"

#include "compiler/Fuse/Generics.h"

using namespace tensorc;
using linalg::GenericOp;

/// The most elements in one row of a kernel. Longer rows leave the cache, and are too few to share
/// among threads.
static constexpr int64_t rowElementLimit = 1 << 16;
static constexpr int64_t dynamicSizeGuess = 512;
static constexpr size_t opLimit = 24;

/// The trips of the loops of the op at `position` that are no axes of the group.
static int64_t getRowElements(const OpGroup &group, size_t position) {
  GenericOp op = group.getOps()[position];
  int64_t elements = 1;
  for (auto [loop, size] : llvm::enumerate(op.getStaticLoopRanges()))
    if (!llvm::is_contained(group.getAxisLoops(position), loop))
      elements = llvm::SaturatingMultiply<uint32_t>(
          elements,
          ShapedType::isDynamic(size) ? dynamicSizeGuess : std::min<int64_t>(size, UINT32_MAX));
  return elements;
}

bool tensorc::isHeavy(GenericOp op) {
  return isContraction(op) || (hasWindow(op) && !isElementwise(op));
}

/// Whether the group has an axis along the rows of this input of its contraction at `position`.
static bool tilesRowsOf(const OpGroup &group, size_t position, unsigned input) {
  SmallVector<unsigned> rows = getFreeLoops(group.getOps()[position], input);
  auto isAxis = [&](unsigned loop) {
    return llvm::is_contained(group.getAxisLoops(position), loop);
  };
  return llvm::all_of(rows, isAxis) &&
         llvm::none_of(getFreeLoops(group.getOps()[position], 1 - input), isAxis);
}

/// Whether `grown`, which is `group` and one more op, is a better kernel than the two apart.
static bool pays(const OpGroup &group, const OpGroup &grown) {
  size_t last = group.getOps().size();
  GenericOp root = group.getOps().front();
  GenericOp next = grown.getOps().back();
  if (last == opLimit || hasWindow(next))
    return false;
  bool keepsAxes = grown.getAxisCount() == group.getAxisCount();
  if (keepsAxes && isElementwise(next) && getRowElements(grown, last) == 1)
    return true;

  if (isHeavy(root) && !(isActivationProduct(root) && tilesRowsOf(grown, 0, 0)))
    return false;
  size_t contractions = llvm::count_if(group.getOps(), isContraction);
  if (contractions == 2)
    return keepsAxes && isElementwise(next);
  if (isContraction(next))
    return contractions == 1 && keepsAxes && isActivationProduct(next) &&
           !group.contains(next.getInputs()[1].getDefiningOp()) && tilesRowsOf(grown, last, 0);
  return llvm::all_of(llvm::seq(last + 1), [&](size_t position) {
    return isContraction(grown.getOps()[position]) ||
           getRowElements(grown, position) <= rowElementLimit;
  });
}

/// The first op that uses a result of `members` and is not one of them.
static Operation *findFirstUser(ArrayRef<Operation *> members) {
  Operation *first = nullptr;
  for (Operation *member : members)
    for (Operation *user : member->getUsers()) {
      user = member->getBlock()->findAncestorOpInBlock(*user);
      if (user && !llvm::is_contained(members, user) && (!first || user->isBeforeInBlock(first)))
        first = user;
    }
  return first;
}

/// Whether `user` reads the results of `members` as inputs only, and so tile by tile.
static bool readsAsInputs(GenericOp user, ArrayRef<Operation *> members) {
  return llvm::all_of(members, [&](Operation *member) {
    return llvm::all_of(member->getUses(), [&](OpOperand &use) {
      return !user->isAncestor(use.getOwner()) ||
             (use.getOwner() == user && user.isDpsInput(&use) && isa<GenericOp>(member));
    });
  });
}

static tensor::InsertSliceOp findInsertion(GenericOp op) {
  if (!op->hasOneUse() || op->use_begin()->getOperandNumber() != 0)
    return nullptr;
  return dyn_cast<tensor::InsertSliceOp>(*op->user_begin());
}

SmallVector<Operation *> tensorc::growKernel(GenericOp root, const DenseSet<Operation *> &taken) {
  OpGroup group(root);
  SmallVector<Operation *> members = {root};
  if (tensor::InsertSliceOp insert = findInsertion(root))
    return {root, insert};
  while (auto next = dyn_cast_or_null<GenericOp>(findFirstUser(members))) {
    if (taken.contains(next) || !readsAsInputs(next, members))
      break;
    OpGroup grown = group;
    grown.add(next);
    if (!pays(group, grown))
      break;
    members.push_back(next);
    group = grown;
    if (tensor::InsertSliceOp insert = findInsertion(next)) {
      // The kernel moves down to the insertion, so no other user may stand before that.
      if (findFirstUser(members) == insert &&
          !llvm::is_contained(members, insert.getDest().getDefiningOp()) &&
          llvm::none_of(group.getOps(), readsUpdatedTensor))
        members.push_back(insert);
      else
        members.pop_back();
      break;
    }
  }
  return members;
}
