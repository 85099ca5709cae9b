// The algorithm for many rows in trees of up to 256 leaves: evaluate every node for a block of rows
// at once, with one bit of a vector for each row. Such a vector is a mask.
//
// 1. Each distinct test gets its mask once, however many nodes use it; see TestMasks.h.
// 2. Number a tree's leaves from left to right, and let `from[n]` be the rows whose leaf is n or
//    later. A node that divides the leaves [begin, end) at `middle` then takes two instructions:
//
//      from[middle] = from[end] | (from[begin] & test)
//
// 3. Bit k of the Gray code of a row's leaf is the exclusive or of the `from[n]` whose n has k
//    trailing zeros. A transposition of these bits gives each row a byte, which indexes the leaves;
//    see LeafLookup.h.
#pragma once

#include "compiler/Forest/TestMasks.h"

namespace tensorc {

class TreeSweep {
public:
  /// Fails, with a remark, if the trees are too large.
  static FailureOr<TreeSweep> plan(ForestKernel &kernel);

  int64_t getBlockRows() const { return masks.getRowCount(); }
  /// A block takes the first however few rows it has.
  double getCyclesPerBlock() const;
  double getCyclesPerRow() const;
  /// Adds the tables, and takes at most a block of rows.
  void emit(const TaskRows &rows);

private:
  /// `test` is the number of a mask, and the others are offsets in bytes among the `from` masks.
  struct Step {
    uint16_t test;
    uint16_t begin;
    uint16_t middle;
    uint16_t end;
  };

  TreeSweep(ForestKernel &kernel, int64_t codeBits);
  /// The trees whose steps are interleaved, so that a step seldom waits for the ones before it.
  int64_t getBundleSize() const;
  void addBundle(ArrayRef<Forest::Link> roots, ArrayRef<int32_t> leafCounts);

  void emitSteps(const FlatBuffer &passing, const FlatBuffer &from, const Index &bundle);
  void emitCodes(const FlatBuffer &from, const Index &first, const Index &leafCount,
                 const FlatBuffer &codes, const Index &start);

  ForestKernel &kernel;
  ImplicitLocOpBuilder &b;
  /// Of a leaf's code.
  int64_t codeBits;
  Masks masks;
  TestMasks tests;
  /// Where each bundle's steps start, and where the last one's end.
  std::vector<uint32_t> bundleStarts = {0};
  /// The leaves of each tree, with a full grove's worth for each grove.
  std::vector<uint32_t> treeSizes;
  std::vector<Step> steps;
  /// For each tree, by code.
  std::vector<double> leaves;
};

} // namespace tensorc
