// Turns features into the keys of `tensorc.forest`, and tests of features into cuts of keys.
//
// Keys have the order of the floats that they stand for. The key of an `f32` is its bits, and that
// of an `f64` is its rank among the column's cuts. NaN has the key of a number that takes the same
// branches, and a feature for which there is none has two columns.
#pragma once

#include "frontends/Builder/Classical/Trees.h"

namespace tensorc {

class TreeKeys {
public:
  /// `type` is `f32` or `f64`.
  explicit TreeKeys(Type type) : isWide(type.isF64()) {}

  /// Adds a node to the forest, and returns it. `members` is the set of any test but an order.
  Forest::Link addNode(const TreeEnsemble::Node &node, ArrayRef<double> members);

  /// Gives the forest the nodes and their cuts, and returns the keys of `x`.
  Tensor finish(Builder &b, const Tensor &x, Forest &forest);

private:
  /// The ordinal of the greatest float that is not above `x`, and whether it is `x`.
  std::pair<int64_t, bool> roundDown(double x) const;
  /// Ordinals beyond those of the infinities.
  int64_t getLeast() const { return isWide ? INT64_MIN : INT32_MIN; }
  int64_t getGreatest() const { return ~getLeast(); }
  void addSetCuts(ArrayRef<double> members, bool admitsMissing);
  /// Lists each column's feature, and its ordinal for NaN.
  void assignColumns(std::vector<int64_t> &features, std::vector<int64_t> &missing);
  Tensor rank(Builder &b, const Tensor &ordinals, Forest &forest) const;

  bool isWide;
  std::vector<Forest::Node> nodes;
  struct Source {
    int64_t feature;
    /// Whether NaN is above the node's one cut, or else above none of its cuts.
    bool nanIsAbove;
  };
  /// For each node.
  std::vector<Source> sources;
  std::vector<int64_t> cuts;
};

} // namespace tensorc
