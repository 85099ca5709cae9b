#include "compiler/Forest/TreeWalk.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace tensorc;

/// Measured on Zen 3.
static constexpr double cyclesPerStep = 1.3;
static constexpr double cyclesPerTree = 6;
static constexpr int64_t stepsBetweenLooks = 2;
/// A tree whose leaves lie deeper than this is a chain, which rows may leave at any point.
static constexpr float maxBlindSteps = 24;

namespace {
/// The slots. Those of the roots come first, a full grove's worth for each grove.
class Layout {
public:
  Layout(const Forest &forest, ArrayRef<Grove> groves, bool holdsScores, double neutral)
      : forest(forest), holdsScores(holdsScores), words(groves.size() * Grove::capacity),
        columns(words.size()) {
    for (const Forest::Node &node : forest.nodes)
      entries.push_back(search(node, 0, node.cutCount));
    Entry absent{.low = encodeLeaf(neutral, forest.leaves.size())};
    for (const Grove &grove : groves) {
      for (int64_t tree = 0; tree < Grove::capacity; ++tree) {
        Entry root = tree < std::ssize(grove.roots) ? getEntry(grove.roots[tree]) : absent;
        fill(steps.size(), root);
        steps.push_back(static_cast<int32_t>(std::lround(std::min(root.meanDepth, maxBlindSteps))));
      }
    }
  }

private:
  /// What a slot will hold, and what lies below it.
  struct Entry {
    uint32_t column = 0;
    uint32_t low = 0;
    uint32_t child = 0;
    float leafCount = 1;
    float meanDepth = 0;
  };

  uint32_t encodeLeaf(double score, size_t offset) const {
    return holdsScores ? llvm::bit_cast<uint32_t>(static_cast<float>(score)) : offset;
  }

  Entry getEntry(Forest::Link link) const {
    if (!Forest::isLeaf(link))
      return entries[link];
    return {.low = encodeLeaf(forest.getLeaf(link).front(), ~link * forest.width)};
  }

  void fill(size_t slot, const Entry &entry) {
    words[slot] = uint64_t{entry.column ? entry.child : slot} << 32 | entry.low;
    columns[slot] = entry.column;
  }

  /// The entry for keys that are above the cuts before `begin`, and not above those from `end` on.
  Entry search(const Forest::Node &node, int32_t begin, int32_t end) {
    if (begin == end)
      return getEntry(begin % 2 ? node.odd : node.even);
    int32_t middle = (begin + end) / 2;
    Entry below = search(node, begin, middle), above = search(node, middle + 1, end);
    uint32_t child = words.size();
    words.resize(child + 2);
    columns.resize(child + 2);
    fill(child, below);
    fill(child + 1, above);
    float count = below.leafCount + above.leafCount;
    float depth = std::lerp(below.meanDepth, above.meanDepth, above.leafCount / count);
    // Shared nodes could make the count overflow.
    return {node.column + 1U, ~forest.getCuts(node)[middle], child, std::min(count, 1e9F),
            depth + 1};
  }

  const Forest &forest;
  bool holdsScores;
  std::vector<Entry> entries;

public:
  std::vector<uint64_t> words;
  std::vector<uint32_t> columns;
  /// The mean depth of each tree's leaves. The longest of several walks is seldom shorter.
  std::vector<int32_t> steps;
};
} // namespace

TreeWalk::TreeWalk(ForestKernel &kernel)
    : kernel(kernel), b(kernel.b), rowLength(kernel.op.getColumnCount() + 1) {
  const Forest &forest = kernel.forest;
  bool holdsScores = forest.width == 1 && kernel.op.getScoreType().isF32();
  double neutral = getNeutralScore(kernel.op.getKind());
  Layout layout(forest, kernel.groves, holdsScores, neutral);
  words = kernel.addTable(64, layout.words);
  const std::vector<uint32_t> &wide = layout.columns;
  columns = rowLength <= 1 << 8 ? kernel.addTable(8, std::vector<uint8_t>(wide.begin(), wide.end()))
                                : kernel.addTable(32, wide);
  if (!holdsScores) {
    std::vector<double> scores = forest.leaves;
    scores.resize(scores.size() + forest.width, neutral);
    leaves = kernel.addTable(createFloatTable(kernel.op.getScoreType(), scores));
  }

  std::vector<int32_t> longest, sizes;
  for (auto [index, grove] : llvm::enumerate(kernel.groves)) {
    auto steps = ArrayRef(layout.steps).slice(index * Grove::capacity, grove.roots.size());
    longest.push_back(*llvm::max_element(steps));
    sizes.push_back(static_cast<int32_t>(steps.size()));
    for (int32_t count : steps)
      cyclesPerRow += count * cyclesPerStep + cyclesPerTree;
  }
  treeSteps = kernel.addTable(32, layout.steps);
  groveSteps = kernel.addTable(32, longest);
  groveSizes = kernel.addTable(32, sizes);
}

int64_t TreeWalk::getBlockRows() const {
  int64_t rows = kernel.target.l2Bytes / 4 / (rowLength * 4);
  return std::clamp<int64_t>(rows / lanes, 1, 128) * lanes;
}

Values TreeWalk::descend(Values slots, const FlatBuffer &block, ArrayRef<Index> starts,
                         const Index &steps) {
  // One loop, not two that are nested, for which LLVM would keep each slot in two registers.
  slots.push_back(steps.toValue(b));
  auto loop = scf::WhileOp::create(b, ValueRange(slots).getTypes(), slots, nullptr, nullptr);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBeforeBody());
  Values next;
  for (auto [value, start] : llvm::zip(loop.getBeforeArguments(), starts)) {
    Index slot(b, value);
    Formula key = block.load(start + columns.loadIndex(slot)).unsignedTo(b.getI64Type());
    next.push_back(((words.load(slot) + key) >> 32).to(b.getIndexType()));
  }
  Formula left = Formula(b, b.getLoc(), loop.getBeforeArguments().back()) - 1;
  auto look = scf::IfOp::create(b, left.getType(), left > 0, /*withElseRegion=*/true);
  scf::ConditionOp::create(b, Formula(b, b.getLoc(), look.getResult(0)) != 0,
                           llvm::to_vector(llvm::concat<Value>(next, Values{look.getResult(0)})));
  b.setInsertionPointToStart(look.thenBlock());
  scf::YieldOp::create(b, Value(left));
  b.setInsertionPointToStart(look.elseBlock());
  Formula anyColumn = columns.load(Index(b, next.front()));
  for (Value slot : llvm::drop_begin(next))
    anyColumn = anyColumn | columns.load(Index(b, slot));
  scf::YieldOp::create(b, Value(select(anyColumn != 0, left.like(stepsBetweenLooks), 0)));

  b.setInsertionPointToStart(loop.getAfterBody());
  scf::YieldOp::create(b, loop.getAfterArguments());
  return loop.getResults().drop_back();
}

void TreeWalk::collect(const Index &position, ValueRange slots) {
  auto lows = llvm::map_to_vector(
      slots, [&](Value slot) { return words.load(Index(b, slot)).to(b.getI32Type()); });
  if (!leaves)
    return kernel.combineValues(position, llvm::map_to_vector(lows, [&](Formula low) {
                                  return low.bitcast(b.getF32Type());
                                }));
  kernel.combineLeaves(position, *leaves, llvm::map_to_vector(lows, [&](Formula low) {
                         return Index(b, Value(low.unsignedTo(b.getIndexType())));
                       }));
}

void TreeWalk::emit(const TaskRows &rows, int64_t mostRows) {
  int64_t columnCount = rowLength - 1, groveCount = std::ssize(kernel.groves);
  FlatBuffer block = kernel.allocate(b.getI32Type(), mostRows * rowLength);
  emitLoop(b, 0, rows.count, 1, [&](const Index &row) {
    block.store(row * rowLength, arith::ConstantIntOp::create(b, 0, 32));
    int64_t chunk = std::clamp<int64_t>(llvm::bit_floor<uint64_t>(columnCount), 1, 8);
    emitLoop(b, 0, columnCount, chunk, [&](const Index &next) {
      Index column = min(next, columnCount - chunk);
      block.store(row * rowLength + column + 1,
                  kernel.keys.loadVector((rows.first + row) * columnCount + column, chunk));
    });
  });
  kernel.resetScores(rows);

  Index together = rows.count / lanes * lanes;
  auto walkRows = [&](const Index &tree, const Index &group) {
    Index steps = treeSteps.loadIndex(tree);
    emitLoop(b, 0, together, lanes, [&](const Index &row) {
      Indices starts;
      for (int64_t lane = 0; lane < lanes; ++lane)
        starts.push_back(row * rowLength + lane * rowLength);
      Values slots = descend(Values(lanes, tree.toValue(b)), block, starts, steps);
      for (int64_t lane = 0; lane < lanes; ++lane)
        collect(kernel.locateScores(rows.first + row + lane, group), slots[lane]);
    });
  };
  emitIfLess(b, 0, together, [&] {
    emitLoop(b, 0, groveCount, 1, [&](const Index &grove) {
      Index group = kernel.groups.loadIndex(grove), first = grove * Grove::capacity;
      emitLoop(b, first, first + groveSizes.loadIndex(grove), 1,
               [&](const Index &tree) { walkRows(tree, group); });
    });
  });

  emitIfLess(b, together, rows.count, [&] {
    emitLoop(b, 0, groveCount, 1, [&](const Index &grove) {
      emitLoop(b, together, rows.count, 1, [&](const Index &row) {
        Values roots;
        for (int64_t tree = 0; tree < Grove::capacity; ++tree)
          roots.push_back((grove * Grove::capacity + tree).toValue(b));
        Values slots = descend(roots, block, Indices(Grove::capacity, row * rowLength),
                               groveSteps.loadIndex(grove));
        collect(kernel.locateScores(rows.first + row, kernel.groups.loadIndex(grove)), slots);
      });
    });
  });
}
