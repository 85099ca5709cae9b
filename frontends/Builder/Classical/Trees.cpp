// Brings an ensemble into the form of `tensorc.forest`: children before their parents, and equal
// subtrees shared. Exporters spell a set of categories as a chain of equalities, each with the same
// subtree or a copy of it, and such a chain becomes one node again.

#include "frontends/Builder/Classical/Trees.h"

#include "frontends/Builder/Classical/TreeKeys.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Layout.h"

namespace tensorc {

using Link = TreeEnsemble::Link;
using Node = TreeEnsemble::Node;
using Test = TreeEnsemble::Test;

/// Bounds the work where many nodes lead into one chain.
static constexpr int maxChainLength = 256;

/// The nodes that the roots reach, each after its children.
static FailureOr<std::vector<Link>> orderNodes(Builder &b, const TreeEnsemble &ensemble) {
  enum class State : uint8_t { New, Open, Done };
  std::vector<State> states(ensemble.nodes.size());
  std::vector<Link> order, stack(ensemble.roots.rbegin(), ensemble.roots.rend());
  while (!stack.empty()) {
    Link link = stack.back();
    if (Forest::isLeaf(link) || states[link] != State::New) {
      stack.pop_back();
      if (!Forest::isLeaf(link) && std::exchange(states[link], State::Done) == State::Open)
        order.push_back(link);
      continue;
    }
    states[link] = State::Open;
    for (Link child : {ensemble.nodes[link].ifFalse, ensemble.nodes[link].ifTrue}) {
      if (!Forest::isLeaf(child) && states[child] == State::Open)
        return b.error(ensemble.describe(link) + " leads back to " + ensemble.describe(child) +
                       ", which makes a cycle");
      stack.push_back(child);
    }
  }
  return order;
}

static LogicalResult checkFeatures(Builder &b, const TreeEnsemble &ensemble, ArrayRef<Link> order,
                                   const Dim &featureCount) {
  if (order.empty())
    return success();
  auto getFeature = [&](Link link) { return ensemble.nodes[link].feature; };
  auto [least, greatest] = std::ranges::minmax(order, {}, getFeature);
  auto describe = [&](Link link) {
    return ensemble.describe(link) + " reads feature " + std::to_string(getFeature(link));
  };
  if (getFeature(least) < 0)
    return b.error(describe(least) + ", which is negative");
  b.require(lt(getFeature(greatest), featureCount),
            describe(greatest) + ", but the input has {0} features", featureCount);
  return failure(b.hasFailed());
}

/// The one target of each tree, unless a tree votes for several. Boosted trees have one each.
static std::optional<std::vector<int32_t>> findTargets(const TreeEnsemble &ensemble,
                                                       ArrayRef<Link> order) {
  constexpr int32_t none = -1, several = -2;
  auto merge = [&](int32_t a, int32_t b) {
    return a == none || a == b ? b : b == none ? a : several;
  };
  std::vector<int32_t> ofLeaf(ensemble.leafCount, none), ofNode(ensemble.nodes.size()), ofTree;
  auto get = [&](Link link) { return Forest::isLeaf(link) ? ofLeaf[~link] : ofNode[link]; };
  for (const TreeEnsemble::Vote &vote : ensemble.votes)
    ofLeaf[vote.leaf] = merge(ofLeaf[vote.leaf], static_cast<int32_t>(vote.target));
  for (Link link : order)
    ofNode[link] = merge(get(ensemble.nodes[link].ifTrue), get(ensemble.nodes[link].ifFalse));
  for (Link root : ensemble.roots) {
    if (get(root) == several)
      return std::nullopt;
    ofTree.push_back(std::max(get(root), 0));
  }
  return ofTree;
}

static arith::AtomicRMWKind getKind(TreeEnsemble::Aggregate aggregate) {
  return aggregate == TreeEnsemble::Aggregate::Min   ? arith::AtomicRMWKind::minnumf
         : aggregate == TreeEnsemble::Aggregate::Max ? arith::AtomicRMWKind::maxnumf
                                                     : arith::AtomicRMWKind::addf;
}

/// Gives the forest the distinct leaves, and returns the link to each of the ensemble's.
static std::vector<Link> addLeaves(const TreeEnsemble &ensemble, Forest &forest) {
  arith::AtomicRMWKind kind = getKind(ensemble.aggregate);
  std::vector<double> scores(ensemble.leafCount * forest.width, getNeutralScore(kind));
  for (auto [leaf, target, weight] : ensemble.votes) {
    double &score = scores[leaf * forest.width + target % forest.width];
    score = kind == arith::AtomicRMWKind::addf      ? score + weight
            : kind == arith::AtomicRMWKind::minnumf ? std::fmin(score, weight)
                                                    : std::fmax(score, weight);
  }
  std::vector<Link> links;
  DenseMap<StringRef, Link> distinct;
  for (int64_t leaf = 0; leaf < ensemble.leafCount; ++leaf) {
    ArrayRef<double> row = ArrayRef(scores).slice(leaf * forest.width, forest.width);
    StringRef bytes(reinterpret_cast<const char *>(row.data()), row.size() * sizeof(double));
    auto [entry, isNew] = distinct.try_emplace(bytes, ~static_cast<Link>(distinct.size()));
    if (isNew)
      llvm::append_range(forest.leaves, row);
    links.push_back(entry->second);
  }
  return links;
}

/// The distinct nodes, in `order`. Gives the forest its trees, whose roots are among these.
static std::vector<Node> shareSubtrees(const TreeEnsemble &ensemble, ArrayRef<Link> order,
                                       Forest &forest) {
  std::vector<Link> leaves = addLeaves(ensemble, forest), renamed(ensemble.nodes.size());
  auto rename = [&](Link link) { return Forest::isLeaf(link) ? leaves[~link] : renamed[link]; };
  std::vector<Node> nodes;
  DenseMap<std::tuple<int64_t, uint64_t, Link, Link, int32_t, Test, char>, Link> distinct;
  for (Link link : order) {
    Node node = ensemble.nodes[link];
    node.ifTrue = rename(node.ifTrue);
    node.ifFalse = rename(node.ifFalse);
    if (node.ifTrue == node.ifFalse) {
      renamed[link] = node.ifTrue;
      continue;
    }
    auto [entry, isNew] =
        distinct.try_emplace({node.feature, llvm::bit_cast<uint64_t>(node.threshold), node.ifTrue,
                              node.ifFalse, node.set, node.test, node.admitsMissing},
                             nodes.size());
    if (isNew)
      nodes.push_back(node);
    renamed[link] = entry->second;
  }
  for (Link root : ensemble.roots)
    forest.trees.push_back({rename(root), 0});
  return nodes;
}

/// Takes in the equalities and sets that follow node `link` on its false side and agree with it on
/// the true side. Adds the members of all to `members`.
static Node mergeChain(const TreeEnsemble &ensemble, ArrayRef<Node> nodes, Link link,
                       SmallVectorImpl<double> &members) {
  auto isSet = [](const Node &node) {
    return node.test == Test::Equal || node.test == Test::Member;
  };
  auto addMembers = [&](const Node &node) {
    llvm::append_range(members, node.test == Test::Member ? ArrayRef(ensemble.sets[node.set])
                                                          : ArrayRef(node.threshold));
  };
  Node merged = nodes[link];
  addMembers(merged);
  for (int length = 1; length < maxChainLength && !Forest::isLeaf(merged.ifFalse); ++length) {
    const Node &next = nodes[merged.ifFalse];
    if (!isSet(merged) || !isSet(next) || next.feature != merged.feature ||
        next.ifTrue != merged.ifTrue)
      break;
    addMembers(next);
    merged.ifFalse = next.ifFalse;
    merged.admitsMissing |= next.admitsMissing;
  }
  return merged;
}

/// Adds the nodes that the forest's roots reach once chains are merged, and renames the roots.
static void addNodes(const TreeEnsemble &ensemble, ArrayRef<Node> nodes, Forest &forest,
                     TreeKeys &keys) {
  std::vector<bool> isReached(nodes.size());
  auto reach = [&](Link link) {
    if (!Forest::isLeaf(link))
      isReached[link] = true;
  };
  for (const Forest::Tree &tree : forest.trees)
    reach(tree.root);
  auto links = llvm::seq(static_cast<Link>(nodes.size()));
  auto wasReached = [&](Link link) -> bool { return isReached[link]; };
  for (Link link : llvm::reverse(links)) {
    if (SmallVector<double> members; isReached[link]) {
      Node node = mergeChain(ensemble, nodes, link, members);
      reach(node.ifTrue);
      reach(node.ifFalse);
    }
  }

  std::vector<Link> renamed(nodes.size());
  auto rename = [&](Link &link) { link = Forest::isLeaf(link) ? link : renamed[link]; };
  for (Link link : llvm::make_filter_range(links, wasReached)) {
    SmallVector<double> members;
    Node node = mergeChain(ensemble, nodes, link, members);
    rename(node.ifTrue);
    rename(node.ifFalse);
    renamed[link] = keys.addNode(node, members);
  }
  for (Forest::Tree &tree : forest.trees)
    rename(tree.root);
}

FailureOr<Tensor> scoreTrees(Builder &b, const Tensor &x, const TreeEnsemble &ensemble) {
  int64_t maxScores = limits::getConstantElements(16 * std::ssize(ensemble.votes));
  FailureOr<std::vector<Link>> order = orderNodes(b, ensemble);
  if (failed(order) || failed(checkFeatures(b, ensemble, *order, x.shape[1])) ||
      failed(b.checkLength(ensemble.targetCount, std::min<int64_t>(maxScores, INT32_MAX),
                           "the list of targets")))
    return failure();
  std::optional<std::vector<int32_t>> targets = findTargets(ensemble, *order);
  Forest forest{.width = targets ? 1 : ensemble.targetCount};
  if (failed(b.checkLength(ensemble.leafCount * forest.width, maxScores,
                           "the table of every leaf's score for every target")))
    return failure();

  Type type = x.elementType.isF64() ? x.elementType : b.getF32Type();
  TreeKeys keys(type);
  addNodes(ensemble, shareSubtrees(ensemble, *order, forest), forest, keys);
  if (targets)
    for (auto [tree, target] : llvm::zip_equal(forest.trees, *targets))
      tree.group = target;
  Tensor columns = keys.finish(b, convert(b, x, type), forest);
  Tensor init = b.empty({x.shape[0], ensemble.targetCount / forest.width, forest.width}, type);
  if (b.hasFailed())
    return failure();
  Value result =
      forest.createOp(b, b.getLoc(), getKind(ensemble.aggregate), columns.value, init.value);
  Tensor scores = reshape(b, b.wrap(result, type, init.shape), {x.shape[0], ensemble.targetCount});

  if (ensemble.aggregate == TreeEnsemble::Aggregate::Sum)
    return scores;
  return map(b, scores, [&](const Scalar &score) {
    return ensemble.aggregate == TreeEnsemble::Aggregate::Mean
               ? score / std::max<size_t>(ensemble.roots.size(), 1)
               : select(isNan(score), 0, score);
  });
}

} // namespace tensorc
