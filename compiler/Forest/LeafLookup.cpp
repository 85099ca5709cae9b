// A leaf is a load for each row, unless the tree's scores fit in a few vectors. Each byte of a
// score is then looked up for a whole vector of rows by a shuffle, sixteen leaves at a time.

#include "compiler/Forest/LeafLookup.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace tensorc;

/// The entries of a shuffle's table.
static constexpr int64_t tableBytes = 16;
static constexpr int64_t scoreBytes = sizeof(float);

namespace {
/// An instruction that picks bytes from a table in each 16 bytes of a vector. It gives 0 for an
/// index whose top bit is set.
struct ByteShuffle {
  StringRef feature;
  int64_t bytes;
  StringRef intrinsic;
  /// What is added to an index, with saturation, so that it gives 0 for any from 16 on.
  int64_t bias;
};
} // namespace

static constexpr ByteShuffle byteShuffles[] = {
    {"avx512bw", 64, "llvm.x86.avx512.pshuf.b.512", 0x70},
    {"avx2", 32, "llvm.x86.avx2.pshuf.b", 0x70},
    {"ssse3", 16, "llvm.x86.ssse3.pshuf.b.128", 0x70},
    {"neon", 16, "llvm.aarch64.neon.tbl1", 0},
    {"simd128", 16, "llvm.wasm.swizzle", 0},
};

static const ByteShuffle *chooseShuffle(ForestKernel &kernel, const CodedLeaves &leaves) {
  if (kernel.forest.width != 1 || !kernel.op.getScoreType().isF32())
    return nullptr;
  const ByteShuffle *shuffle = llvm::find_if(
      byteShuffles, [&](const ByteShuffle &known) { return kernel.target.has(known.feature); });
  // Measured on Zen 3: with more leaves than this, a load for each row is quicker.
  bool pays = shuffle != std::end(byteShuffles) && 1 << leaves.codeBits <= 4 * shuffle->bytes;
  return pays ? shuffle : nullptr;
}

static void emitLoads(ForestKernel &kernel, const TaskRows &rows, const CodedLeaves &leaves,
                      function_ref<void(const Index &)> findCodes) {
  FlatBuffer table = kernel.addTable(createFloatTable(kernel.op.getScoreType(), leaves.scores));
  int64_t width = kernel.forest.width, treeScores = width << leaves.codeBits;
  kernel.resetScores(rows);
  emitLoop(kernel.b, 0, std::ssize(kernel.groves), 1, [&](const Index &grove) {
    findCodes(grove);
    Index group = kernel.groups.loadIndex(grove);
    emitLoop(kernel.b, 0, rows.count, 1, [&](const Index &row) {
      Indices offsets;
      for (int64_t tree = 0; tree < Grove::capacity; ++tree) {
        Index code = leaves.codes.loadIndex(row + tree * leaves.blockRows);
        offsets.push_back(grove * Grove::capacity * treeScores + code * width + tree * treeScores);
      }
      kernel.combineLeaves(kernel.locateScores(rows.first + row, group), table, offsets);
    });
  });
}

namespace {
class ShuffledLeaves {
public:
  ShuffledLeaves(ForestKernel &kernel, const CodedLeaves &leaves, const ByteShuffle &shuffle)
      : kernel(kernel), b(kernel.b), leaves(leaves), shuffle(shuffle),
        treeBytes(std::max<int64_t>(int64_t{1} << leaves.codeBits, tableBytes) * scoreBytes) {
    // For each tree and each sixteen of its leaves, a table for each byte of a score.
    std::vector<uint8_t> bytes((leaves.scores.size() >> leaves.codeBits) * treeBytes);
    for (auto [position, score] : llvm::enumerate(leaves.scores)) {
      size_t tree = position >> leaves.codeBits, code = position % (1 << leaves.codeBits);
      size_t start = tree * treeBytes + code / tableBytes * tableBytes * scoreBytes;
      for (int64_t byte = 0; byte < scoreBytes; ++byte)
        bytes[start + byte * tableBytes + code % tableBytes] =
            llvm::bit_cast<uint32_t>(static_cast<float>(score)) >> 8 * byte;
    }
    tables = kernel.addTable(8, bytes);
  }

  void emit(const TaskRows &rows, function_ref<void(const Index &)> findCodes) {
    int64_t groupCount = kernel.op.getGroupCount(), lanes = shuffle.bytes / scoreBytes;
    FlatBuffer totals = kernel.allocate(b.getF32Type(), groupCount * leaves.blockRows);
    Value neutral = vector::BroadcastOp::create(b, VectorType::get(lanes, b.getF32Type()),
                                                kernel.createNeutralScore());
    emitLoop(b, 0, groupCount * leaves.blockRows, lanes,
             [&](const Index &position) { totals.store(position, neutral); });
    emitLoop(b, 0, std::ssize(kernel.groves), 1, [&](const Index &grove) {
      findCodes(grove);
      Index start = kernel.groups.loadIndex(grove) * leaves.blockRows;
      emitLoop(b, 0, rows.count, shuffle.bytes,
               [&](const Index &row) { addGrove(grove, row, totals, start + row); });
    });
    emitLoops(b, {groupCount, rows.count}, [&](ArrayRef<Index> at) {
      kernel.scores.store(kernel.locateScores(rows.first + at[1], at[0]),
                          totals.load(at[0] * leaves.blockRows + locate(at[1])));
    });
  }

private:
  /// Where a row's total is. Interleaving stays within each 16 bytes, so the nth four rows of each
  /// sixteen end up together in the nth vector.
  Index locate(const Index &row) const {
    Index inVector = row % shuffle.bytes;
    return row - inVector + row % tableBytes / 4 * (shuffle.bytes / 4) + inVector / tableBytes * 4 +
           row % 4;
  }

  Formula call(StringRef intrinsic, Formula first, Formula second) {
    return {b, b.getLoc(),
            LLVM::CallIntrinsicOp::create(b, first.getType(), b.getStringAttr(intrinsic),
                                          ValueRange{first, second})
                .getResult(0)};
  }

  Formula rearrange(Formula first, Formula second, function_ref<int64_t(int64_t)> source) {
    auto mask = llvm::map_to_vector(llvm::seq(shuffle.bytes), source);
    return {b, b.getLoc(), vector::ShuffleOp::create(b, first, second, mask)};
  }

  /// Alternates runs of `run` bytes from one half of each 16 bytes of the two vectors.
  Formula interleave(Formula first, Formula second, int64_t run, int64_t half) {
    return rearrange(first, second, [&](int64_t i) {
      int64_t turn = i % tableBytes / run;
      return turn % 2 * shuffle.bytes + i / tableBytes * tableBytes + half * tableBytes / 2 +
             turn / 2 * run + i % run;
    });
  }

  /// The four vectors of scores for a vector of codes.
  SmallVector<Formula> lookUp(const Index &tree, Formula codes) {
    SmallVector<Formula> bytes(scoreBytes, codes.like(0));
    for (int64_t part = 0; part < treeBytes / scoreBytes; part += tableBytes) {
      Formula indices = codes ^ part;
      if (shuffle.bias)
        indices = call("llvm.uadd.sat", indices, indices.like(shuffle.bias));
      for (int64_t byte = 0; byte < scoreBytes; ++byte) {
        Formula table = tables.loadVector(
            tree * treeBytes + (part * scoreBytes + byte * tableBytes), tableBytes);
        Formula repeated = rearrange(table, table, [](int64_t i) { return i % tableBytes; });
        bytes[byte] = bytes[byte] | call(shuffle.intrinsic, repeated, indices);
      }
    }
    SmallVector<Formula> scores;
    for (int64_t half : {0, 1}) {
      Formula low = interleave(bytes[0], bytes[1], 1, half);
      Formula high = interleave(bytes[2], bytes[3], 1, half);
      for (int64_t quarter : {0, 1})
        scores.push_back(recut(interleave(low, high, 2, quarter), b.getF32Type()));
    }
    return scores;
  }

  void addGrove(const Index &grove, const Index &row, const FlatBuffer &totals,
                const Index &start) {
    int64_t lanes = shuffle.bytes / scoreBytes;
    Values sums;
    for (int64_t i = 0; i < scoreBytes; ++i)
      sums.push_back(totals.loadVector(start + i * lanes, lanes));
    sums = emitLoop(b, 0, Grove::capacity, 1, sums, [&](const Index &member, ValueRange before) {
      Formula codes = leaves.codes.loadVector(member * leaves.blockRows + row, shuffle.bytes);
      Values after;
      for (auto [sum, score] :
           llvm::zip_equal(before, lookUp(grove * Grove::capacity + member, codes)))
        after.push_back(kernel.combine({b, b.getLoc(), sum}, score));
      return after;
    });
    for (int64_t i = 0; i < scoreBytes; ++i)
      totals.store(start + i * lanes, sums[i]);
  }

  ForestKernel &kernel;
  ImplicitLocOpBuilder &b;
  const CodedLeaves &leaves;
  const ByteShuffle &shuffle;
  int64_t treeBytes;
  FlatBuffer tables;
};
} // namespace

void tensorc::emitLeafLookup(ForestKernel &kernel, const TaskRows &rows, const CodedLeaves &leaves,
                             function_ref<void(const Index &)> findCodes) {
  if (const ByteShuffle *shuffle = chooseShuffle(kernel, leaves))
    ShuffledLeaves(kernel, leaves, *shuffle).emit(rows, findCodes);
  else
    emitLoads(kernel, rows, leaves, findCodes);
}
