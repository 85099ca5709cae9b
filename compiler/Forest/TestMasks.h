// Which rows of a block pass each of a forest's distinct tests.
//
// A search gives each key its rank among the cuts of its column, and the row's bit is set in the
// mask of that rank. Accumulated from the top, these become the masks of the cuts. The mask of a
// set is the exclusive or of those of its cuts.
#pragma once

#include "compiler/Forest/ForestKernel.h"

namespace tensorc {

/// Vectors with a bit for each row of a block. Row `bit * bytes + byte` has that bit of that byte,
/// so that the transposition of eight masks gives the rows a byte each, in order.
class Masks {
public:
  explicit Masks(ForestKernel &kernel)
      : kernel(kernel), bytes(std::max<int64_t>(kernel.target.getVectorBytes(), 32)) {}

  int64_t getByteCount() const { return bytes; }
  int64_t getRowCount() const { return bytes * 8; }

  FlatBuffer allocate(int64_t count) const;
  /// A mask has lanes of `i32`, and memory holds it as bytes.
  Formula load(const FlatBuffer &buffer, const Index &number) const;
  void store(const FlatBuffer &buffer, const Index &number, Formula mask) const;
  Formula getEmpty() const;
  /// The exclusive or of a mask for each index of a loop.
  Formula addUp(const Index &begin, const Index &end, const Index &step,
                function_ref<Formula(const Index &)> term) const;

private:
  ForestKernel &kernel;
  int64_t bytes;
};

class TestMasks {
public:
  TestMasks(ForestKernel &kernel, Masks masks);

  int64_t getCount() const { return columnStarts.back() + std::ssize(setStarts) - 1; }
  /// The number of the mask of the rows that go to a node's odd child.
  uint32_t getNumber(Forest::Link node) const { return numbers[node]; }
  int64_t getCyclesPerVector() const { return getCount() * 3 + std::ssize(setCuts) * 2; }
  int64_t getCyclesPerRow() const { return kernel.op.getColumnCount() * 8; }

  /// Returns the masks.
  FlatBuffer emit(const TaskRows &rows);

private:
  void addSearchTree(ArrayRef<uint32_t> cuts);
  void markRanks(const TaskRows &rows, const Index &column, const FlatBuffer &buffer,
                 const Index &first);

  ForestKernel &kernel;
  ImplicitLocOpBuilder &b;
  Masks masks;
  std::vector<uint32_t> numbers;
  /// A column has a mask for each rank, of which the nth is that of the keys above n cuts or more.
  /// The sets follow the last column.
  std::vector<uint32_t> columnStarts = {0};
  std::vector<uint32_t> setStarts = {0};
  std::vector<uint32_t> setCuts;

  struct SearchTree {
    uint32_t start;
    uint32_t depth;
    /// The number of its nodes if it were full, which is the number of the first leaf.
    uint32_t size;
  };
  std::vector<SearchTree> searchTrees;
  std::vector<uint32_t> separators;
};

} // namespace tensorc
