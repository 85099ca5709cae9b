// The algorithm for any trees and any number of rows: follow each row from the root to its leaf.
//
// A step has no branch, and several walks are interleaved, so that the CPU overlaps their loads.
// These are several rows in one tree, which then stays in the cache, or for the rows that are left
// over, one row in the trees of a grove.
//
// A node's two children lie in adjacent slots. A slot has a column, and a word whose high half is
// its first child and whose low half is the complement of its cut, so the carry makes the choice:
//
//   slot = (words[slot] + keys[columns[slot]]) >> 32
//
// A leaf is its own child and reads a column of zeros, which leaves its low half free for its
// score. A set becomes a binary search of its cuts.
#pragma once

#include "compiler/Forest/ForestKernel.h"

namespace tensorc {

class TreeWalk {
public:
  /// The rows that walk together: as many as x86-64 has registers for.
  static constexpr int64_t lanes = 10;

  /// Lays out the tables.
  explicit TreeWalk(ForestKernel &kernel);

  double getCyclesPerRow() const { return cyclesPerRow; }
  /// The most rows whose keys stay in the cache while the trees pass through it.
  int64_t getBlockRows() const;
  /// There may be `mostRows`.
  void emit(const TaskRows &rows, int64_t mostRows);

private:
  /// Takes walks from `slots` to their leaves, each on the row of `block` that starts at one of
  /// `starts`. The first `steps` are taken without looking whether all have arrived.
  Values descend(Values slots, const FlatBuffer &block, ArrayRef<Index> starts, const Index &steps);
  void collect(const Index &position, ValueRange slots);

  ForestKernel &kernel;
  ImplicitLocOpBuilder &b;
  /// Of a row of keys, with the zero before it.
  int64_t rowLength;
  double cyclesPerRow = 0;
  FlatBuffer words;
  FlatBuffer columns;
  /// Null if the words hold the scores.
  std::optional<FlatBuffer> leaves;
  /// For each tree, and for each grove.
  FlatBuffer treeSteps;
  FlatBuffer groveSteps;
  FlatBuffer groveSizes;
};

} // namespace tensorc
