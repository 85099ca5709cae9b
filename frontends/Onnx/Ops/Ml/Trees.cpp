// TreeEnsemble, and the classifier and the regressor that came before it.
#include "frontends/Builder/Classical/Trees.h"

#include "compiler/Support/Tables.h"
#include "frontends/Builder/Classical/Lookup.h"
#include "frontends/Onnx/Ops/Ml/Attributes.h"

namespace tensorc {

using Link = TreeEnsemble::Link;
using Test = TreeEnsemble::Test;
using Aggregate = TreeEnsemble::Aggregate;

/// A list with an entry for each of `count` nodes or leaves.
static SmallVector<int64_t> readColumn(Node &node, Builder &b, const Twine &name, size_t count) {
  SmallVector<int64_t> list = readIntegers(node, name.str());
  (void)checkCount(b, name.str(), list.size(), count);
  return list;
}

static SmallVector<int64_t> readMissingFlags(Node &node, Builder &b, size_t count) {
  constexpr StringLiteral name = "nodes_missing_value_tracks_true";
  SmallVector<int64_t> flags = readIntegers(node, name);
  if (flags.empty())
    flags.resize(count);
  (void)checkCount(b, name, flags.size(), count);
  return flags;
}

static LogicalResult checkTargets(Builder &b, ArrayRef<int64_t> targets, int64_t count) {
  if (count < 1)
    return b.error("it needs at least one target, but has " + Twine(count));
  for (int64_t target : targets)
    if (target < 0 || target >= count)
      return b.error("a leaf has a weight for target or class " + Twine(target) +
                     ", but there are " + Twine(count));
  return success();
}

namespace {
/// The older ops list leaves among the nodes, and know both by the ids of the tree and the node.
/// A tree's root is the first of its nodes.
class ListedTrees {
public:
  /// The attributes of the weights start with `prefix`.
  ListedTrees(Node &node, Builder &b, StringRef prefix, int64_t targetCount) : node(node), b(b) {
    ensemble.targetCount = targetCount;
    ensemble.describe = [this](Link link) { return describe(treeIds[link], nodeIds[link]); };
    node.ignore("nodes_hitrates");
    node.ignore("nodes_hitrates_as_tensor");
    if (succeeded(readNodes()) && succeeded(linkNodes()))
      (void)readVotes(prefix.str());
    bases = readReals(node, b, "base_values", "base_values_as_tensor");
  }

  FailureOr<Tensor> score() {
    FailureOr<Tensor> x = readRows(node, b);
    if (failed(x) || b.hasFailed())
      return failure();
    FailureOr<Tensor> scores = scoreTrees(b, *x, ensemble);
    if (failed(scores) || bases.empty())
      return scores;
    if (failed(checkCount(b, "base_values", bases.size(), ensemble.targetCount)))
      return failure();
    return map(b, *scores, createVector(b, bases, scores->elementType), std::plus());
  }

  TreeEnsemble ensemble;
  std::vector<double> bases;

private:
  static std::string describe(int64_t tree, int64_t id) {
    return llvm::formatv("node {0} of tree {1}", id, tree);
  }

  std::optional<Link> find(int64_t tree, int64_t id) const {
    auto entry = links.find({tree, id, 0});
    return entry == links.end() ? std::nullopt : std::optional(entry->second);
  }

  LogicalResult readNodes() {
    static constexpr std::array<StringRef, 6> testNames = {"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE",
                                                           "BRANCH_GT",  "BRANCH_EQ", "BRANCH_NEQ"};
    SmallVector<StringRef> modes = node.strings("nodes_modes");
    size_t count = modes.size();
    treeIds = readColumn(node, b, "nodes_treeids", count);
    nodeIds = readColumn(node, b, "nodes_nodeids", count);
    SmallVector<int64_t> features = readColumn(node, b, "nodes_featureids", count);
    SmallVector<int64_t> admitsMissing = readMissingFlags(node, b, count);
    std::vector<double> thresholds = readReals(node, b, "nodes_values", "nodes_values_as_tensor");
    if (failed(checkCount(b, "nodes_values", thresholds.size(), count)) || b.hasFailed())
      return failure();

    ensemble.nodes.resize(count);
    links.reserve(count);
    DenseSet<std::pair<int64_t, char>> trees;
    for (Link i : llvm::seq(static_cast<Link>(count))) {
      Link link = modes[i] == "LEAF" ? ~ensemble.leafCount++ : i;
      if (!links.try_emplace({treeIds[i], nodeIds[i], 0}, link).second)
        return b.error(ensemble.describe(i) + " is listed twice");
      if (trees.insert({treeIds[i], 0}).second)
        ensemble.roots.push_back(link);
      if (Forest::isLeaf(link))
        continue;
      const StringRef *test = llvm::find(testNames, modes[i]);
      if (test == testNames.end())
        return b.error(ensemble.describe(i) + " has the unknown mode '" + modes[i] + "'");
      branches.push_back(i);
      ensemble.nodes[i] = {.feature = features[i],
                           .threshold = thresholds[i],
                           .test = static_cast<Test>(test - testNames.begin()),
                           .admitsMissing = admitsMissing[i] != 0};
    }
    return success();
  }

  LogicalResult linkNodes() {
    for (auto [name, child] : {std::pair("nodes_truenodeids", &TreeEnsemble::Node::ifTrue),
                               {"nodes_falsenodeids", &TreeEnsemble::Node::ifFalse}}) {
      SmallVector<int64_t> ids = readColumn(node, b, name, nodeIds.size());
      if (b.hasFailed())
        return failure();
      for (Link i : branches) {
        std::optional<Link> link = find(treeIds[i], ids[i]);
        if (!link)
          return b.error(ensemble.describe(i) + " has the child " + Twine(ids[i]) +
                         ", which is missing");
        ensemble.nodes[i].*child = *link;
      }
    }
    return success();
  }

  LogicalResult readVotes(const std::string &prefix) {
    std::vector<double> weights =
        readReals(node, b, prefix + "_weights", prefix + "_weights_as_tensor");
    SmallVector<int64_t> trees = readColumn(node, b, prefix + "_treeids", weights.size());
    SmallVector<int64_t> ids = readColumn(node, b, prefix + "_nodeids", weights.size());
    SmallVector<int64_t> targets = readColumn(node, b, prefix + "_ids", weights.size());
    if (b.hasFailed() || failed(checkTargets(b, targets, ensemble.targetCount)))
      return failure();
    for (auto [tree, id, target, weight] : llvm::zip_equal(trees, ids, targets, weights)) {
      std::optional<Link> link = find(tree, id);
      if (!link)
        return b.error("a weight belongs to " + describe(tree, id) + ", which is missing");
      // Old exporters also gave weights to branches.
      if (Forest::isLeaf(*link))
        ensemble.votes.push_back({~*link, target, weight});
    }
    return success();
  }

  Node &node;
  Builder &b;
  SmallVector<int64_t> treeIds;
  SmallVector<int64_t> nodeIds;
  std::vector<Link> branches;
  /// The last part of a key is 0, which keeps any ids apart from the map's own marks.
  DenseMap<std::tuple<int64_t, int64_t, char>, Link> links;
};
} // namespace

static FailureOr<Tensor> importRegressor(Node &node, Builder &b) {
  ListedTrees trees(node, b, "target", node.integer("n_targets"));
  trees.ensemble.aggregate =
      node.choice<Aggregate>("aggregate_function", {{"SUM", Aggregate::Sum},
                                                    {"AVERAGE", Aggregate::Mean},
                                                    {"MIN", Aggregate::Min},
                                                    {"MAX", Aggregate::Max}});
  FailureOr<Tensor> scores = trees.score();
  if (failed(scores))
    return failure();
  return convert(b, transformScores(b, *scores, readTransform(node)), b.getF32Type());
}

static FailureOr<Tensors> importClassifier(Node &node, Builder &b) {
  FailureOr<Tensor> labels = readList(node, b, {"classlabels_strings", "classlabels_int64s"});
  if (failed(labels))
    return failure();
  ScoreTransform transform = readTransform(node);
  ListedTrees trees(node, b, "class", labels->shape[0].getStaticSize());
  std::vector<TreeEnsemble::Vote> &votes = trees.ensemble.votes;

  // With two classes, exporters give weights for the second alone, and list them under the first.
  // They are its probability if none is negative, as in a random forest, and its margin otherwise.
  bool hasOneScore =
      labels->shape[0] == 2 && !votes.empty() &&
      llvm::all_equal(llvm::map_range(votes, std::mem_fn(&TreeEnsemble::Vote::target)));
  bool isProbability = transform != ScoreTransform::Logistic &&
                       llvm::all_of(votes, [](const auto &vote) { return vote.weight >= 0; });
  if (hasOneScore) {
    if (trees.bases.size() == 2)
      trees.bases = {trees.bases[votes[0].target]};
    trees.ensemble.targetCount = 1;
    for (TreeEnsemble::Vote &vote : votes)
      vote.target = 0;
  } else if (labels->shape[0] == 2 && trees.bases.size() == 1) {
    trees.bases.push_back(0);
  }
  FailureOr<Tensor> scores = trees.score();
  if (failed(scores))
    return failure();
  Tensor chosen = hasOneScore ? chooseLabels(b, *scores, *labels, isProbability ? 0.5 : 0)
                              : chooseLabels(b, *scores, *labels);
  Tensor shown = hasOneScore ? scoreBothClasses(b, *scores, transform, isProbability)
                             : transformScores(b, *scores, transform);
  return Tensors{chosen, convert(b, shown, b.getF32Type())};
}

/// An attribute that numbers the values of an enum, up to `last`.
template <typename Enum>
static Enum readCode(Node &node, Builder &b, StringRef name, Enum fallback, Enum last) {
  int64_t code = node.integer(name, llvm::to_underlying(fallback));
  if (code >= 0 && code <= llvm::to_underlying(last))
    return static_cast<Enum>(code);
  (void)b.error("'" + name + "' is " + Twine(code) + ", which has no meaning");
  return fallback;
}

static LogicalResult readLeaves(Node &node, Builder &b, TreeEnsemble &ensemble) {
  std::vector<double> weights = readReals(node, b, {}, "leaf_weights");
  SmallVector<int64_t> targets = readColumn(node, b, "leaf_targetids", weights.size());
  ensemble.targetCount = node.integer("n_targets");
  if (b.hasFailed() || failed(checkTargets(b, targets, ensemble.targetCount)))
    return failure();
  for (auto [target, weight] : llvm::zip_equal(targets, weights))
    ensemble.votes.push_back({ensemble.leafCount++, target, weight});
  return success();
}

/// The sets follow the order of their nodes, and a NaN ends each.
static LogicalResult readTests(Node &node, Builder &b, TreeEnsemble &ensemble) {
  FailureOr<Tensor> modeTensor = node.tensor("nodes_modes");
  if (failed(modeTensor) || !isInteger(modeTensor->elementType))
    return b.error("'nodes_modes' must hold integers");
  std::vector<int64_t> modes = readIntegerTable(getConstantTensor(modeTensor->value));
  SmallVector<int64_t> features = readColumn(node, b, "nodes_featureids", modes.size());
  SmallVector<int64_t> admitsMissing = readMissingFlags(node, b, modes.size());
  std::vector<double> thresholds = readReals(node, b, {}, "nodes_splits");
  std::vector<double> members = readReals(node, b, {}, "membership_values");
  if (failed(checkCount(b, "nodes_splits", thresholds.size(), modes.size())) || b.hasFailed())
    return failure();

  ArrayRef<double> rest = members;
  for (Link i : llvm::seq(static_cast<Link>(modes.size()))) {
    if (modes[i] < 0 || modes[i] > llvm::to_underlying(Test::Member))
      return b.error(ensemble.describe(i) + " has the unknown mode " + Twine(modes[i]));
    ensemble.nodes.push_back({.feature = features[i],
                              .threshold = thresholds[i],
                              .test = static_cast<Test>(modes[i]),
                              .admitsMissing = admitsMissing[i] != 0});
    if (ensemble.nodes.back().test != Test::Member)
      continue;
    if (rest.empty())
      return b.error(ensemble.describe(i) + " has no set in 'membership_values'");
    ArrayRef<double> set = rest.take_until([](double member) { return std::isnan(member); });
    rest = rest.drop_front(std::min(set.size() + 1, rest.size()));
    ensemble.nodes.back().set = static_cast<int32_t>(ensemble.sets.size());
    ensemble.sets.push_back(set);
  }
  return success();
}

static LogicalResult readLinks(Node &node, Builder &b, TreeEnsemble &ensemble) {
  int64_t count = std::ssize(ensemble.nodes);
  for (auto [side, child] : {std::pair("nodes_true", &TreeEnsemble::Node::ifTrue),
                             {"nodes_false", &TreeEnsemble::Node::ifFalse}}) {
    SmallVector<int64_t> ids = readColumn(node, b, side + Twine("nodeids"), count);
    SmallVector<int64_t> isLeaf = readColumn(node, b, side + Twine("leafs"), count);
    if (b.hasFailed())
      return failure();
    for (Link i : llvm::seq(static_cast<Link>(count))) {
      if (ids[i] < 0 || ids[i] >= (isLeaf[i] ? ensemble.leafCount : count))
        return b.error(ensemble.describe(i) + " has the " + (isLeaf[i] ? "leaf " : "child ") +
                       Twine(ids[i]) + ", which is missing");
      ensemble.nodes[i].*child = static_cast<Link>(isLeaf[i] ? ~ids[i] : ids[i]);
    }
  }
  for (int64_t root : readIntegers(node, "tree_roots")) {
    if (root < 0 || root >= count)
      return b.error("tree " + Twine(ensemble.roots.size()) + " has the root " + Twine(root) +
                     ", which is missing");
    ensemble.roots.push_back(static_cast<Link>(root));
  }
  return success();
}

static FailureOr<Tensor> importEnsemble(Node &node, Builder &b) {
  node.ignore("nodes_hitrates");
  TreeEnsemble ensemble{.aggregate =
                            readCode(node, b, "aggregate_function", Aggregate::Sum, Aggregate::Max),
                        .describe = [](Link link) { return "tree node " + std::to_string(link); }};
  auto transform =
      readCode(node, b, "post_transform", ScoreTransform::None, ScoreTransform::Probit);
  FailureOr<Tensor> x = readRows(node, b);
  if (failed(x) || failed(readLeaves(node, b, ensemble)) || failed(readTests(node, b, ensemble)) ||
      failed(readLinks(node, b, ensemble)))
    return failure();
  FailureOr<Tensor> scores = scoreTrees(b, *x, ensemble);
  if (failed(scores))
    return failure();
  return convert(b, transformScores(b, *scores, transform), x->elementType);
}

void addMlTreeOps(OpTable &ops) {
  ops.add("TreeEnsemble", mlOp(5), importEnsemble);
  ops.add("TreeEnsembleClassifier", mlOp(), importClassifier);
  ops.add("TreeEnsembleRegressor", mlOp(), importRegressor);
}

} // namespace tensorc
