// Keeps `pmaddubsw` exact by looking at the activations, where Overflow.h looks at the weights.
//
// A 16-bit sum of products cannot overflow while its activations add up to less than 256. After a
// ReLU nearly all do. So a tile first lists the steps of its rows that do not, and for each panel
// it adds what the micro-kernel is going to get wrong about those.
#pragma once

#include "compiler/Tile/Operands.h"

namespace tensorc {

class Outliers {
public:
  /// Emits the search. Each position of the `turns` has a product of its own, over the `rows`.
  Outliers(const Contraction &c, Task &task, const Tile &tile, const StridedAccess &lhs,
           ArrayRef<unsigned> turns, ArrayRef<unsigned> rows);

  /// `sums` is over (row, column), and is that of the product at `point`.
  void correct(ArrayRef<Index> point, const StridedAccess &panel, const StridedAccess &sums,
               int64_t columns) const;

private:
  /// Lists the outliers among `length` bytes of A, and gives the new length of the list.
  Index searchRun(const StridedAccess &run, const Index &length, const Index &row,
                  const Index &firstStep, const Index &count) const;
  void append(Value bytes, const Index &row, const Index &step, const Index &count) const;

  const MicroKernel &microKernel;
  ImplicitLocOpBuilder &b;
  /// Where each product's outliers start in the list, over the op's loops.
  StridedAccess starts;
  /// For each outlier, its row and its step, and three rows of A that stand for it.
  Value places, parts;
  StridedAccess products;
};

} // namespace tensorc
