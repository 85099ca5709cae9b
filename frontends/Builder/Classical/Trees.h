// Ensembles of decision trees, as the libraries that train them describe them.
#pragma once

#include "compiler/Dialect/Forest.h"
#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

struct TreeEnsemble {
  /// A node's position, or the complement of a leaf's number. It must exist.
  using Link = Forest::Link;

  /// A feature is on the left. With NaN there, only NotEqual holds.
  enum class Test : uint8_t { LessEqual, Less, GreaterEqual, Greater, Equal, NotEqual, Member };
  struct Node {
    int64_t feature;
    double threshold;
    Link ifTrue;
    Link ifFalse;
    /// For Member, a position in `sets`.
    int32_t set = 0;
    Test test;
    /// Whether NaN passes the test.
    bool admitsMissing;
  };
  /// What a leaf contributes to a target, both of which must exist.
  struct Vote {
    int32_t leaf;
    int64_t target;
    double weight;
  };
  enum class Aggregate : uint8_t { Mean, Sum, Min, Max };

  std::vector<Link> roots;
  std::vector<Node> nodes;
  std::vector<std::vector<double>> sets;
  std::vector<Vote> votes;
  int32_t leafCount = 0;
  int64_t targetCount = 0;
  Aggregate aggregate = Aggregate::Sum;
  /// Names a node in an error, as in "node 3 of tree 0".
  std::function<std::string(Link)> describe;
};

/// The `[rows, targets]` scores of a matrix of features. They are `f64` if the features are, and
/// otherwise `f32`, as which the features are then compared. A target without a vote scores 0.
/// A cycle, or a feature that `x` lacks, is an error.
FailureOr<Tensor> scoreTrees(Builder &b, const Tensor &x, const TreeEnsemble &ensemble);

} // namespace tensorc
