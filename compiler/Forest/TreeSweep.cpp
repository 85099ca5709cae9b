#include "compiler/Forest/TreeSweep.h"

#include "compiler/Forest/LeafLookup.h"
#include "compiler/Support/Remarks.h"

using namespace tensorc;

/// A leaf's code is a byte.
static constexpr int32_t maxLeaves = 256;
/// Every tree has room for as many leaves as the largest.
static constexpr int64_t maxScores = int64_t{1} << 24;

static int32_t countLeaves(Forest::Link link, ArrayRef<int32_t> leafCounts) {
  return Forest::isLeaf(link) ? 1 : leafCounts[link];
}

TreeSweep::TreeSweep(ForestKernel &kernel, int64_t codeBits)
    : kernel(kernel), b(kernel.b), codeBits(codeBits), masks(kernel), tests(kernel, masks) {}

int64_t TreeSweep::getBundleSize() const {
  int64_t fitting = kernel.target.l1Bytes / 4 / (masks.getByteCount() << codeBits);
  // The offsets of masks have 16 bits.
  return std::clamp<int64_t>(llvm::bit_floor<uint64_t>(fitting), 1,
                             std::min(Grove::capacity, int64_t{512} >> codeBits));
}

/// Each tree has `1 << codeBits` masks. The empty mask after them is the end of every tree.
void TreeSweep::addBundle(ArrayRef<Forest::Link> roots, ArrayRef<int32_t> leafCounts) {
  const Forest &forest = kernel.forest;
  size_t firstTree = treeSizes.size();
  struct Subtree {
    Forest::Link link;
    int64_t begin;
    int64_t end;
  };
  SmallVector<Subtree> queue;
  for (Forest::Link root : roots) {
    queue.push_back({root, std::ssize(queue) << codeBits, getBundleSize() << codeBits});
    treeSizes.push_back(countLeaves(root, leafCounts));
  }
  treeSizes.resize(firstTree + getBundleSize(), 1);

  auto locate = [&](int64_t mask) { return static_cast<uint16_t>(mask * masks.getByteCount()); };
  for (size_t next = 0; next < queue.size(); ++next) {
    auto [link, begin, end] = queue[next];
    if (Forest::isLeaf(link)) {
      int64_t code = begin ^ ((begin % (1 << codeBits)) >> 1);
      llvm::copy(forest.getLeaf(link), &leaves[((firstTree << codeBits) + code) * forest.width]);
      continue;
    }
    const Forest::Node &node = forest.nodes[link];
    int64_t middle = begin + countLeaves(node.even, leafCounts);
    steps.push_back(
        {static_cast<uint16_t>(tests.getNumber(link)), locate(begin), locate(middle), locate(end)});
    queue.append({{node.even, begin, middle}, {node.odd, middle, end}});
  }
  bundleStarts.push_back(steps.size());
}

FailureOr<TreeSweep> TreeSweep::plan(ForestKernel &kernel) {
  const Forest &forest = kernel.forest;
  auto decline = [&](const Twine &why) {
    return remarkMissed(kernel.op.getLoc(), "forest", "is not swept: " + why);
  };
  std::vector<int32_t> leafCounts;
  unsigned codeBits = 0;
  for (const Forest::Node &node : forest.nodes) {
    leafCounts.push_back(countLeaves(node.even, leafCounts) + countLeaves(node.odd, leafCounts));
    if (leafCounts.back() > maxLeaves)
      return decline("a tree has more than " + Twine(maxLeaves) + " leaves");
    codeBits = std::max(codeBits, llvm::Log2_32_Ceil(leafCounts.back()));
  }
  TreeSweep sweep(kernel, codeBits);
  int64_t scoreCount = (std::ssize(kernel.groves) * Grove::capacity << codeBits) * forest.width;
  if (sweep.tests.getCount() > UINT16_MAX || scoreCount > maxScores)
    return decline("its tables would be too large");

  sweep.leaves.resize(scoreCount, getNeutralScore(kernel.op.getKind()));
  for (const Grove &grove : kernel.groves) {
    ArrayRef<Forest::Link> rest = grove.roots;
    for (int64_t tree = 0; tree < Grove::capacity; tree += sweep.getBundleSize()) {
      ArrayRef<Forest::Link> roots = rest.take_front(sweep.getBundleSize());
      sweep.addBundle(roots, leafCounts);
      rest = rest.drop_front(roots.size());
    }
  }
  return sweep;
}

// The constants were measured on Zen 3.

double TreeSweep::getCyclesPerBlock() const {
  int64_t perVector =
      tests.getCyclesPerVector() + std::ssize(steps) * 4 + std::ssize(treeSizes) * 50;
  int64_t vectors = masks.getByteCount() / kernel.target.getVectorBytes();
  return static_cast<double>(vectors * perVector);
}

double TreeSweep::getCyclesPerRow() const {
  return static_cast<double>(tests.getCyclesPerRow() + std::ssize(treeSizes));
}

void TreeSweep::emitSteps(const FlatBuffer &passing, const FlatBuffer &from, const Index &bundle) {
  FlatBuffer table = kernel.addTable(16, steps), starts = kernel.addTable(32, bundleStarts);
  constexpr int64_t fields = sizeof(Step) / sizeof(uint16_t);
  Index first = starts.loadIndex(bundle), last = starts.loadIndex(bundle + 1);
  emitLoop(b, first * fields, last * fields, fields, [&](const Index &step) {
    auto read = [&](int64_t offset) { return table.loadIndex(step + offset / 2); };
    int64_t bytes = masks.getByteCount();
    Formula test = passing.loadVector(read(offsetof(Step, test)) * bytes, bytes);
    Formula inside = from.loadVector(read(offsetof(Step, begin)), bytes) & test;
    Formula later = from.loadVector(read(offsetof(Step, end)), bytes) | inside;
    from.store(read(offsetof(Step, middle)), later);
  });
}

/// Exchanges bit i of each byte of mask j with bit j of that byte of mask i.
static void transposeBits(MutableArrayRef<Formula> masks) {
  for (auto [distance, low] : {std::pair(4, 0x0f0f0f0f), {2, 0x33333333}, {1, 0x55555555}}) {
    for (int i = 0; i < 8; ++i) {
      if (i & distance)
        continue;
      Formula differing = ((masks[i] >> distance) ^ masks[i + distance]) & low;
      masks[i + distance] = masks[i + distance] ^ differing;
      masks[i] = masks[i] ^ (differing << distance);
    }
  }
}

void TreeSweep::emitCodes(const FlatBuffer &from, const Index &first, const Index &leafCount,
                          const FlatBuffer &codes, const Index &start) {
  SmallVector<Formula> bits(8, masks.getEmpty());
  for (int64_t bit = 0; bit < codeBits; ++bit)
    bits[bit] = masks.addUp(1 << bit, leafCount, 2 << bit,
                            [&](const Index &leaf) { return masks.load(from, first + leaf); });
  transposeBits(bits);
  for (int64_t bit = 0; bit < 8; ++bit)
    masks.store(codes, start + bit, bits[bit]);
}

void TreeSweep::emit(const TaskRows &rows) {
  int64_t bundleSize = getBundleSize();
  FlatBuffer passing = tests.emit(rows), sizes = kernel.addTable(32, treeSizes);
  FlatBuffer from = masks.allocate((bundleSize << codeBits) + 1);
  FlatBuffer codes = masks.allocate(Grove::capacity * 8);
  for (int64_t tree = 0; tree < bundleSize; ++tree)
    masks.store(from, tree << codeBits, ~masks.getEmpty());
  masks.store(from, bundleSize << codeBits, masks.getEmpty());

  emitLeafLookup(kernel, rows, {leaves, codeBits, codes, getBlockRows()}, [&](const Index &grove) {
    emitLoop(b, 0, Grove::capacity, bundleSize, [&](const Index &member) {
      Index firstTree = grove * Grove::capacity + member;
      emitSteps(passing, from, firstTree / bundleSize);
      emitLoop(b, 0, bundleSize, 1, [&](const Index &tree) {
        emitCodes(from, tree * (1 << codeBits), sizes.loadIndex(firstTree + tree), codes,
                  (member + tree) * 8);
      });
    });
  });
}
