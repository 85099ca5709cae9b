// A kernel grows from its root by taking the first user of its results, for as long as that pays.
// Four shapes of kernel come out, whatever the ops were called in the model:
//
//  - A contraction or a window, then elementwise ops over the same loops: its epilogue.
//  - A cheap contraction or a transposition that makes a large image, then a depthwise window over
//    that.
//  - Elementwise ops and reductions along rows that fit in cache: softmax and the norms.
//  - A product of two activations, such row ops, and a second product: attention.

#include "compiler/Fuse/Grouping.h"

#include "compiler/Support/Generics.h"

using namespace tensorc;
using linalg::GenericOp;

/// The most elements in one row of a kernel. Longer rows leave the cache, and are too few to share
/// among threads.
static constexpr int64_t rowElementLimit = 1 << 18;
static constexpr int64_t dynamicSizeGuess = 512;
static constexpr size_t opLimit = 24;
/// Of an image that a window computes for itself.
static constexpr int64_t channelMinimum = 16;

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

/// Whether those loops index the last axes of the op's result.
static bool hasInnermostRows(const OpGroup &group, size_t position) {
  GenericOp op = group.getOps()[position];
  SmallVector<int64_t> sizes = op.getStaticLoopRanges();
  bool isInRow = false;
  for (AffineExpr expr : op.getIndexingMapsArray().back().getResults()) {
    auto loop = dyn_cast<AffineDimExpr>(expr);
    if (!loop || sizes[loop.getPosition()] == 1)
      continue;
    bool isAxis = llvm::is_contained(group.getAxisLoops(position), loop.getPosition());
    if (isAxis && isInRow)
      return false;
    isInRow = !isAxis;
  }
  return true;
}

/// How many rows a tile takes side by side, where they lie across the last axis of the op's result.
static int64_t getColumns(GenericOp op) {
  constexpr int64_t mostColumns = 64;
  int64_t size = op.getShape(op.getDpsInitOperand(0)).back();
  return ShapedType::isDynamic(size) ? mostColumns : std::min(size, mostColumns);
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

  // Broadcasting along outer loops would leave each tile a narrow column of the result.
  if (isElementwise(next) && llvm::all_of(group.getOps(), isElementwise) &&
      !hasInnermostRows(grown, last))
    return false;
  if (isHeavy(root) && !(isActivationProduct(root) && tilesRowsOf(grown, 0, 0)))
    return false;
  // Partial results are there to be shared among threads, and so is the image that they are of.
  GenericOp before = group.getOps().back();
  if (!keepsAxes && !isElementwise(next) && !isElementwise(before) && !isHeavy(before))
    return false;
  if (!isHeavy(root) && !hasInnermostRows(grown, last) &&
      getRowElements(grown, last) * getColumns(next) > rowElementLimit)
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

static SmallVector<Operation *> growTileByTile(GenericOp root, const DenseSet<Operation *> &taken) {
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

/// Of one image of a batch.
static double estimateElements(ShapedType type) {
  double elements = 1;
  for (int64_t size : type.getShape().drop_front())
    elements *= double(ShapedType::isDynamic(size) ? dynamicSizeGuess / 8 : size);
  return elements;
}

/// Whether these ops make a channels-last image that would leave the cache, and do so cheaply
/// enough for the margins of its tiles to be computed twice.
static bool makesLargeImage(ArrayRef<Operation *> members) {
  // Measured on depthwise networks: images of 600 KB lose, and those of 1.6 MB gain.
  constexpr int64_t depthLimit = 32, elementMinimum = 256 * 1024;
  auto root = cast<GenericOp>(members.front());
  auto type = cast<ShapedType>(root->getResult(0).getType());
  if (!isContraction(root) || type.getRank() != 4 || type.getShape().back() < channelMinimum ||
      !root->hasOneUse())
    return false;
  OpGroup group(root);
  for (auto [before, member] : llvm::zip(members, members.drop_front())) {
    OpOperand &use = *before->use_begin();
    auto op = dyn_cast<GenericOp>(member);
    if (!op || use.getOwner() != op || !op->hasOneUse() || !isElementwise(op) ||
        op.getNumResults() != 1 ||
        op.getMatchingIndexingMap(&use) != op.getIndexingMapsArray().back())
      return false;
    group.add(op);
  }
  SmallVector<AffineMap> maps = root.getIndexingMapsArray();
  SmallVector<unsigned> filters = getFreeLoops(root, 1);
  return group.getAxisCount() == OpGroup(root).getAxisCount() && filters.size() == 1 &&
         maps.back().getResults().back().isFunctionOfDim(filters[0]) && !isWindow(maps[1]) &&
         getRowElements(group, 0) <= depthLimit && estimateElements(type) >= double(elementMinimum);
}

/// Whether the op only moves the channels of an image to the end, and that would leave the nearest
/// cache.
static bool transposesImage(GenericOp op) {
  constexpr int64_t elementMinimum = 64 * 1024;
  if (!op->hasOneUse() || op.getNumDpsInputs() != 1 || !linalg::isaTransposeOpInterface(op))
    return false;
  auto type = cast<ShapedType>(op->getResult(0).getType());
  return type.getRank() >= 3 && type.getShape().back() >= channelMinimum &&
         estimateElements(type) >= elementMinimum;
}

/// The depthwise convolution or the pool that alone reads `image`, perhaps padded; or null.
static GenericOp findWindow(Value image) {
  if (auto pad = dyn_cast<tensor::PadOp>(*image.user_begin())) {
    if (!pad->hasOneUse() || pad.getStaticLow().back() != 0 || pad.getStaticHigh().back() != 0)
      return nullptr;
    image = pad;
  }
  OpOperand &use = *image.use_begin();
  auto op = dyn_cast<GenericOp>(use.getOwner());
  if (!op || op->getBlock() != image.getParentBlock() || use.getOperandNumber() != 0 ||
      isElementwise(op) || op.getNumResults() != 1 ||
      (isContraction(op) && !getFreeLoops(op, 1).empty()))
    return nullptr;
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  bool keepsChannels = maps.back().getNumResults() != 0 &&
                       isa<AffineDimExpr>(maps[0].getResults().back()) &&
                       maps[0].getResults().back() == maps.back().getResults().back();
  return isWindow(maps[0]) && keepsChannels ? op : nullptr;
}

bool tensorc::feedsWindow(GenericOp op) {
  return transposesImage(op) && findWindow(op.getResult(0));
}

SmallVector<Operation *> tensorc::growKernel(GenericOp root, const DenseSet<Operation *> &taken) {
  SmallVector<Operation *> members = growTileByTile(root, taken);
  if (!makesLargeImage(members) && (members.size() > 1 || !transposesImage(root)))
    return members;
  GenericOp window = findWindow(members.back()->getResult(0));
  if (!window || taken.contains(window) || window->getBlock() != root->getBlock())
    return members;
  SmallVector<Operation *> rest = growTileByTile(window, taken);
  // A kernel that both read a tensor and updated it would force a copy of all of it.
  if (isa<tensor::InsertSliceOp>(rest.back()))
    return members;
  if (auto pad = window.getInputs()[0].getDefiningOp<tensor::PadOp>())
    members.push_back(pad);
  members.append(rest);
  return members;
}
