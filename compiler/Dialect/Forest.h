// `tensorc.forest`, and its attributes as C++ records.
#pragma once

#include "compiler/Dialect/Ops.h"

#include <vector>

#define GET_OP_CLASSES
#include "compiler/Dialect/ForestOps.h.inc"

namespace tensorc {

/// The op's description says what the fields mean.
struct Forest {
  /// A node's number, or the complement of a leaf's.
  using Link = int32_t;
  static bool isLeaf(Link link) { return link < 0; }

  struct Tree {
    Link root;
    int32_t group;
  };
  struct Node {
    int32_t column;
    int32_t firstCut;
    int32_t cutCount;
    Link even;
    Link odd;
  };

  std::vector<Tree> trees;
  std::vector<Node> nodes;
  std::vector<uint32_t> cuts;
  /// `width` for each leaf.
  std::vector<double> leaves;
  int64_t width = 1;

  ArrayRef<uint32_t> getCuts(const Node &node) const {
    return ArrayRef(cuts).slice(node.firstCut, node.cutCount);
  }
  ArrayRef<double> getLeaf(Link link) const { return ArrayRef(leaves).slice(~link * width, width); }

  static Forest read(ForestOp op);
  ForestOp createOp(OpBuilder &b, Location loc, arith::AtomicRMWKind kind, Value keys,
                    Value init) const;
};

/// What a combination of `kind` starts from, and what a leaf holds where it has no say.
double getNeutralScore(arith::AtomicRMWKind kind);

} // namespace tensorc
