#include "compiler/Forest/TestMasks.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <map>

using namespace tensorc;

/// The children of a node of a search tree, which one vector comparison chooses among.
static constexpr int64_t fanOut = 8;
/// The searches that are interleaved.
static constexpr int64_t searchCount = 8;
/// Vector instructions compare signed integers.
static constexpr int32_t signBit = INT32_MIN;

FlatBuffer Masks::allocate(int64_t count) const {
  return kernel.allocate(kernel.b.getI8Type(), count * bytes);
}

Formula Masks::load(const FlatBuffer &buffer, const Index &number) const {
  return recut(buffer.loadVector(number * bytes, bytes), kernel.b.getI32Type());
}

void Masks::store(const FlatBuffer &buffer, const Index &number, Formula mask) const {
  buffer.store(number * bytes, recut(mask, kernel.b.getI8Type()));
}

Formula Masks::getEmpty() const {
  ImplicitLocOpBuilder &b = kernel.b;
  return {b, b.getLoc(),
          arith::ConstantOp::create(b, b.getZeroAttr(VectorType::get(bytes / 4, b.getI32Type())))};
}

Formula Masks::addUp(const Index &begin, const Index &end, const Index &step,
                     function_ref<Formula(const Index &)> term) const {
  ImplicitLocOpBuilder &b = kernel.b;
  Values total = emitLoop(b, begin, end, step, Value(getEmpty()),
                          [&](const Index &index, ValueRange sum) -> Values {
                            return {term(index) ^ Formula(b, b.getLoc(), sum[0])};
                          });
  return {b, b.getLoc(), total[0]};
}

/// The children of node n are those from `n * fanOut + 1` on. A node holds the greatest cut under
/// each of its children, and no key is above the padding that follows the cuts.
void TestMasks::addSearchTree(ArrayRef<uint32_t> cuts) {
  SearchTree tree{.start = static_cast<uint32_t>(separators.size())};
  int64_t span = 1;
  for (; span <= std::ssize(cuts); span *= fanOut, ++tree.depth)
    tree.size += span;
  for (int64_t stride = span / fanOut; stride > 0; stride /= fanOut) {
    int64_t end = stride > 1 ? span : static_cast<int64_t>(llvm::alignTo(cuts.size() + 1, fanOut));
    for (int64_t last = stride - 1; last < end; last += stride)
      separators.push_back((last < std::ssize(cuts) ? cuts[last] : UINT32_MAX) ^ signBit);
  }
  searchTrees.push_back(tree);
}

TestMasks::TestMasks(ForestKernel &kernel, Masks masks)
    : kernel(kernel), b(kernel.b), masks(masks) {
  const Forest &forest = kernel.forest;
  std::vector<std::vector<uint32_t>> columns(kernel.op.getColumnCount());
  for (const Forest::Node &node : forest.nodes)
    llvm::append_range(columns[node.column], forest.getCuts(node));
  for (std::vector<uint32_t> &cuts : columns) {
    llvm::sort(cuts);
    cuts.erase(llvm::unique(cuts), cuts.end());
    columnStarts.push_back(columnStarts.back() + cuts.size() + 1);
    addSearchTree(cuts);
  }

  std::map<SmallVector<uint32_t>, uint32_t> sets;
  for (const Forest::Node &node : forest.nodes) {
    ArrayRef<uint32_t> cuts = columns[node.column];
    SmallVector<uint32_t> parts;
    for (uint32_t cut : forest.getCuts(node))
      parts.push_back(columnStarts[node.column] + (llvm::upper_bound(cuts, cut) - cuts.begin()));
    if (parts.size() > 1 && sets.try_emplace(parts, getCount()).second) {
      llvm::append_range(setCuts, parts);
      setStarts.push_back(setCuts.size());
    }
    numbers.push_back(parts.size() > 1 ? sets[parts] : parts.front());
  }
}

/// The column's masks start at number `first` of `buffer`.
void TestMasks::markRanks(const TaskRows &rows, const Index &column, const FlatBuffer &buffer,
                          const Index &first) {
  FlatBuffer trees = kernel.addTable(32, searchTrees), nodes = kernel.addTable(32, separators);
  Index start = trees.loadIndex(column * 3), depth = trees.loadIndex(column * 3 + 1);
  Index firstLeaf = trees.loadIndex(column * 3 + 2);
  int64_t stride = kernel.op.getColumnCount(), bytes = masks.getByteCount();
  Index lastKey = (rows.first + rows.count - 1) * stride + column;

  emitLoop(b, 0, rows.count, searchCount, [&](const Index &row) {
    Index firstKey = (rows.first + row) * stride + column;
    SmallVector<Formula> keys;
    for (int64_t i = 0; i < searchCount; ++i) {
      Formula key = kernel.keys.load(min(firstKey + i * stride, lastKey));
      Value copies = vector::BroadcastOp::create(b, VectorType::get(fanOut, key.getType()), key);
      keys.push_back(Formula(b, b.getLoc(), copies) ^ signBit);
    }
    auto descend = [&](const Index &, ValueRange current) {
      Values children;
      for (auto [key, value] : llvm::zip_equal(keys, current)) {
        Index first = Index(b, value) * fanOut;
        Formula isAbove = key > nodes.loadVector(start + first, fanOut);
        Formula count(
            b, b.getLoc(),
            vector::ReductionOp::create(b, vector::CombiningKind::ADD, isAbove.to(b.getI32Type())));
        children.push_back(
            (first + Index(b, Value(count.unsignedTo(b.getIndexType()))) + 1).toValue(b));
      }
      return children;
    };
    Values leaves = emitLoop(b, 0, depth, 1, Values(searchCount, Index(0).toValue(b)), descend);

    Formula bit = (1 << Formula(b, b.getLoc(), (row / bytes).toValue(b))).to(b.getI8Type());
    Index origin = (first - firstLeaf) * bytes + row % bytes;
    for (int64_t i = 0; i < searchCount; ++i) {
      Index byte = origin + Index(b, leaves[i]) * bytes + i;
      buffer.store(byte, buffer.load(byte) | bit);
    }
  });
}

FlatBuffer TestMasks::emit(const TaskRows &rows) {
  FlatBuffer buffer = masks.allocate(getCount()), starts = kernel.addTable(32, columnStarts);
  emitLoop(b, 0, kernel.op.getColumnCount(), 1, [&](const Index &column) {
    Index first = starts.loadIndex(column), end = starts.loadIndex(column + 1);
    emitLoop(b, first, end, 1,
             [&](const Index &rank) { masks.store(buffer, rank, masks.getEmpty()); });
    markRanks(rows, column, buffer, first);
    emitLoop(b, 1, end - first, 1, Value(masks.getEmpty()),
             [&](const Index &fromTop, ValueRange higher) -> Values {
               Formula mask = masks.load(buffer, end - fromTop) | Formula(b, b.getLoc(), higher[0]);
               masks.store(buffer, end - fromTop, mask);
               return {mask};
             });
  });
  if (setCuts.empty())
    return buffer;

  FlatBuffer sets = kernel.addTable(32, setStarts), cuts = kernel.addTable(32, setCuts);
  emitLoop(b, 0, std::ssize(setStarts) - 1, 1, [&](const Index &set) {
    masks.store(
        buffer, set + columnStarts.back(),
        masks.addUp(sets.loadIndex(set), sets.loadIndex(set + 1), 1,
                    [&](const Index &part) { return masks.load(buffer, cuts.loadIndex(part)); }));
  });
  return buffer;
}
