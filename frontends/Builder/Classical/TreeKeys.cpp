#include "frontends/Builder/Classical/TreeKeys.h"

#include "frontends/Builder/Classical/Lookup.h"

#include <map>

namespace tensorc {

using Test = TreeEnsemble::Test;

std::pair<int64_t, bool> TreeKeys::roundDown(double x) const {
  if (isWide)
    return {toOrdinal(x), true};
  auto nearest = static_cast<float>(x);
  return {toOrdinal(nearest) - (nearest > x ? 1 : 0), nearest == x};
}

/// A key is above an odd number of these cuts if it is a member, or with `admitsMissing`, if it is
/// not. NaN is above none.
void TreeKeys::addSetCuts(ArrayRef<double> members, bool admitsMissing) {
  SmallVector<int64_t> ordinals;
  for (double member : members)
    if (auto [ordinal, isExact] = roundDown(member); isExact && !std::isnan(member))
      ordinals.push_back(ordinal);
  llvm::sort(ordinals);
  ordinals.erase(llvm::unique(ordinals), ordinals.end());
  if (admitsMissing)
    cuts.push_back(getLeast());
  for (int64_t ordinal : ordinals)
    cuts.insert(cuts.end(), {ordinal - 1, ordinal});
  if (ordinals.empty())
    cuts.push_back(getGreatest());
}

Forest::Link TreeKeys::addNode(const TreeEnsemble::Node &node, ArrayRef<double> members) {
  size_t first = cuts.size();
  bool oddIsTrue = false, nanIsAbove = false;
  if (node.test >= Test::Equal) {
    bool isNegated = node.test == Test::NotEqual;
    bool admitsMissing = node.admitsMissing && !isNegated;
    addSetCuts(members, admitsMissing);
    oddIsTrue = !admitsMissing && !isNegated;
  } else {
    oddIsTrue = node.test == Test::Greater || node.test == Test::GreaterEqual;
    nanIsAbove = oddIsTrue == node.admitsMissing;
    auto [ordinal, isExact] = roundDown(node.threshold);
    bool thresholdIsAbove = node.test == Test::Less || node.test == Test::GreaterEqual;
    // No number passes a test against NaN.
    cuts.push_back(!std::isnan(node.threshold) ? ordinal - (isExact && thresholdIsAbove ? 1 : 0)
                   : oddIsTrue                 ? getGreatest() - 1
                                               : getLeast());
  }
  sources.push_back({node.feature, nanIsAbove});
  nodes.push_back({.firstCut = static_cast<int32_t>(first),
                   .cutCount = static_cast<int32_t>(cuts.size() - first),
                   .even = oddIsTrue ? node.ifFalse : node.ifTrue,
                   .odd = oddIsTrue ? node.ifTrue : node.ifFalse});
  return static_cast<Forest::Link>(nodes.size() - 1);
}

/// An ordinal is above a column's nth cut just when more than n cuts are below it.
Tensor TreeKeys::rank(Builder &b, const Tensor &ordinals, Forest &forest) const {
  std::vector<std::vector<int64_t>> columns(ordinals.shape[1].getStaticSize());
  auto getCuts = [&](Forest::Node node) {
    return ArrayRef(cuts).slice(node.firstCut, node.cutCount);
  };
  for (const Forest::Node &node : nodes)
    llvm::append_range(columns[node.column], getCuts(node));
  std::vector<int64_t> table, starts, counts;
  for (std::vector<int64_t> &column : columns) {
    llvm::sort(column);
    column.erase(llvm::unique(column), column.end());
    starts.push_back(std::ssize(table));
    counts.push_back(std::ssize(column));
    llvm::append_range(table, column);
  }
  for (const Forest::Node &node : nodes)
    for (int64_t cut : getCuts(node))
      forest.cuts.push_back(llvm::lower_bound(columns[node.column], cut) -
                            columns[node.column].begin());

  Tensor sorted = createVector(b, table);
  int64_t most = *llvm::max_element(counts);
  return map(b, {ordinals, createVector(b, starts), createVector(b, counts)}, b.getI32Type(),
             [&](ArrayRef<Scalar> e) { return countBelow(sorted, e[1], e[2], most, e[0]); });
}

void TreeKeys::assignColumns(std::vector<int64_t> &features, std::vector<int64_t> &missing) {
  /// NaN has to be at least `low` for some of a feature's nodes, and at most `high` for the others.
  struct Demands {
    int64_t low;
    int64_t high;
    int32_t column = 0;
  };
  std::map<int64_t, Demands> demands;
  for (auto [node, source] : llvm::zip_equal(nodes, sources)) {
    Demands &nan =
        demands.try_emplace(source.feature, Demands{getLeast(), getGreatest()}).first->second;
    if (source.nanIsAbove)
      nan.low = std::max(nan.low, cuts[node.firstCut] + 1);
    else
      nan.high = std::min(nan.high, cuts[node.firstCut]);
  }
  for (auto &[feature, nan] : demands) {
    nan.column = static_cast<int32_t>(features.size());
    missing.push_back(nan.low);
    if (nan.low > nan.high)
      missing.push_back(nan.high);
    features.resize(missing.size(), feature);
  }
  for (auto [node, source] : llvm::zip_equal(nodes, sources)) {
    const Demands &nan = demands.at(source.feature);
    node.column = nan.column + (nan.low > nan.high && !source.nanIsAbove ? 1 : 0);
  }
}

Tensor TreeKeys::finish(Builder &b, const Tensor &x, Forest &forest) {
  if (nodes.empty())
    return b.empty({x.shape[0], 0}, b.getI32Type());
  std::vector<int64_t> features, missing;
  assignColumns(features, missing);
  forest.nodes = nodes;

  Tensor chosen = x;
  if (x.shape[1] != std::ssize(features) || !llvm::equal(features, llvm::seq(std::ssize(features))))
    chosen = generateWith(
        b, Access(createVector(b, features), ArrayRef<int64_t>{1}),
        {x.shape[0], std::ssize(features)}, x.elementType,
        [&](ArrayRef<Scalar> e, ArrayRef<Scalar> at) { return b.extract(x, {at[0], e[0]}); });
  Type type = b.getIntegerType(isWide ? 64 : 32);
  Tensor ordinals =
      map(b, {chosen, convert(b, createVector(b, missing), type)}, type,
          [](ArrayRef<Scalar> e) { return select(isNan(e[0]), e[1], toOrdinal(e[0])); });
  if (isWide)
    return rank(b, ordinals, forest);
  for (int64_t cut : cuts)
    forest.cuts.push_back(cut - INT32_MIN);
  return map(b, ordinals, [](const Scalar &ordinal) { return ordinal ^ INT32_MIN; });
}

} // namespace tensorc
