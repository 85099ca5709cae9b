// What the two algorithms for a `tensorc.forest` share: the kernel's buffers, the order in which
// trees are taken, and the combination of leaves.
//
// Both combine a group's leaves in the order of its trees, so that a row's result depends neither
// on the algorithm nor on the other rows.
#pragma once

#include "compiler/Dialect/Forest.h"
#include "compiler/Support/Formula.h"
#include "compiler/Support/Index.h"
#include "compiler/Support/Tables.h"
#include "compiler/Target/Target.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace tensorc {

/// A flat buffer of a kernel.
class FlatBuffer {
public:
  FlatBuffer() = default;
  FlatBuffer(ImplicitLocOpBuilder &b, Value buffer) : b(&b), buffer(buffer) {}

  Formula load(const Index &position) const;
  /// Reads an unsigned integer.
  Index loadIndex(const Index &position) const;
  Formula loadVector(const Index &position, int64_t lanes) const;
  /// `value` is a scalar or a vector.
  void store(const Index &position, Value value) const;

private:
  ImplicitLocOpBuilder *b = nullptr;
  Value buffer;
};

/// The bits of a vector, as one with other lanes.
Formula recut(Formula bits, Type lane);

/// Consecutive trees of one group, which are taken together.
struct Grove {
  static constexpr int64_t capacity = 8;

  int32_t group;
  SmallVector<Forest::Link> roots;
};

/// The rows of one task.
struct TaskRows {
  Index first;
  Index count;
};

class ForestKernel {
public:
  /// Starts a function that takes the number of rows and the keys. `b` stands in its body.
  explicit ForestKernel(ForestOp op);

  /// Makes a table an argument.
  FlatBuffer addTable(DenseElementsAttr table);
  template <typename Record>
  FlatBuffer addTable(unsigned bits, const std::vector<Record> &records) {
    return addTable(createTable(b.getIntegerType(bits), ArrayRef(records)));
  }
  /// Memory of the task in which `b` stands.
  FlatBuffer allocate(Type elementType, int64_t count);

  Value createNeutralScore();
  /// Gives the rows' scores that value.
  void resetScores(const TaskRows &rows);
  /// The position of a row's scores for a group.
  Index locateScores(const Index &row, const Index &group) const;
  /// Combines the scores at `position` with the leaves that start at `offsets` of `table`.
  void combineLeaves(const Index &position, const FlatBuffer &table, ArrayRef<Index> offsets);
  /// The same for leaves that are at hand, as scalars or vectors.
  void combineValues(const Index &position, ArrayRef<Formula> values);
  Formula combine(Formula scores, Formula leaves);

  /// Puts the function into the module, and its launch in the place of the op.
  void replaceOp(SymbolTable &symbols);

  ForestOp op;
  const Forest forest;
  const std::vector<Grove> groves;
  const Target target;
  ImplicitLocOpBuilder b;
  Index rowCount;
  FlatBuffer keys;
  FlatBuffer scores;
  /// The group of each grove.
  FlatBuffer groups;

private:
  OwningOpRef<func::FuncOp> function;
  SmallVector<DenseElementsAttr> tables;
};

} // namespace tensorc
