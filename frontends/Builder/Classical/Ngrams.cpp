// The vocabulary is a trie, with a dictionary for each length. A prefix of that length is found by
// the number of the prefix before it and that of its last token. All starts advance together.

#include "frontends/Builder/Classical/Ngrams.h"

#include "frontends/Builder/Classical/Lookup.h"
#include "frontends/Builder/Indexing/Index.h"
#include "frontends/Builder/Indexing/Layout.h"

#include <unordered_map>

namespace tensorc {

namespace {
/// Numbers keys in the order in which they first come.
struct Numbering {
  int64_t add(int64_t key) {
    auto [entry, isNew] = numbers.try_emplace(key, keys.size());
    if (isNew)
      keys.push_back(key);
    return entry->second;
  }

  std::unordered_map<int64_t, int64_t> numbers;
  std::vector<int64_t> keys;
};

struct Level {
  Numbering prefixes;
  /// For each prefix, its column, or -1 if it is no n-gram of the vocabulary.
  std::vector<int64_t> columns;
  std::vector<double> weights;

  void coverPrefixes() {
    columns.resize(prefixes.keys.size(), -1);
    weights.resize(columns.size());
  }
};
} // namespace

/// The first level holds every token, so that a token's number is also that of its prefix.
static std::vector<Level> buildTrie(ArrayRef<Ngram> vocabulary) {
  std::vector<Level> levels(1);
  for (const Ngram &ngram : vocabulary) {
    levels.resize(std::max(levels.size(), ngram.tokens.size()));
    for (int64_t token : ngram.tokens)
      levels[0].prefixes.add(token);
  }
  int64_t tokenCount = std::ssize(levels[0].prefixes.keys);
  for (const Ngram &ngram : vocabulary) {
    int64_t prefix = levels[0].prefixes.add(ngram.tokens[0]);
    for (size_t i = 1; i < ngram.tokens.size(); ++i)
      prefix =
          levels[i].prefixes.add(prefix * tokenCount + levels[0].prefixes.add(ngram.tokens[i]));
    Level &last = levels[ngram.tokens.size() - 1];
    last.coverPrefixes();
    last.weights[prefix] = ngram.weight;
    last.columns[prefix] = ngram.column;
  }
  return levels;
}

/// Adds the weight of each of `prefixes`, which is `[rows, skips, starts]`, that has a column.
static Tensor addCounts(Builder &b, const Tensor &counts, const Tensor &prefixes, Level &level,
                        const NgramOptions &options) {
  if (level.columns.empty())
    return counts;
  level.coverPrefixes();
  Tensor columns = createVector(b, level.columns);
  Tensor places = generateWith(b, {prefixes}, prefixes.shape, b.getI64Type(),
                               [&](ArrayRef<Scalar> e, ArrayRef<Scalar> at) {
                                 Scalar column = b.extract(columns, {max(e[0], 0)});
                                 return select(min(e[0], column) < 0, -1,
                                               at[0].to(b.getI64Type()) * counts.shape[1] + column);
                               });
  Tensor weights = createVector(b, level.weights, counts.elementType);
  Tensor terms = map(b, {prefixes}, counts.elementType,
                     [&](ArrayRef<Scalar> e) { return b.extract(weights, {max(e[0], 0)}); });
  Dim count = places.getElementCount();
  Tensor sums = scatterInRange(b, reshape(b, counts, {counts.getElementCount()}),
                               reshape(b, places, {count, 1}), reshape(b, terms, {count}),
                               options.countsRepeats ? Combiner::Add : Combiner::Replace);
  return reshape(b, sums, counts.shape);
}

Tensor countNgrams(Builder &b, const Tensor &tokens, ArrayRef<Ngram> vocabulary,
                   const NgramOptions &options) {
  std::vector<Level> levels = buildTrie(vocabulary);
  Dim rows = tokens.shape[0], length = tokens.shape[1];
  Dictionary known(b, levels[0].prefixes.keys);
  Tensor numbers =
      map(b, {tokens}, b.getI64Type(), [&](ArrayRef<Scalar> e) { return known.find(e[0]); });
  Tensor counts = addCounts(b, b.full({rows, options.columnCount}, b.getF32Type(), 0),
                            reshape(b, numbers, {rows, 1, length}), levels[0], options);

  Dim skips = options.maxSkip == 0 ? Dim(1) : min(options.maxSkip, length) + 1;
  Access prefixes(numbers, ArrayRef<int64_t>{0, 2});
  for (int64_t depth = 1; depth < std::ssize(levels); ++depth) {
    Dictionary longer(b, levels[depth].prefixes.keys);
    prefixes = generateWith(b, prefixes, {rows, skips, length}, b.getI64Type(),
                            [&](ArrayRef<Scalar> e, ArrayRef<Scalar> at) {
                              Scalar last = at[2] + (at[1] + 1) * depth;
                              Scalar token = b.extract(numbers, {at[0], min(last, length - 1)});
                              Scalar key = e[0] * levels[0].prefixes.keys.size() + token;
                              return longer.find(
                                  select((last < length) & (min(e[0], token) >= 0), key, -1));
                            });
    counts = addCounts(b, counts, prefixes.tensor, levels[depth], options);
  }
  return counts;
}

} // namespace tensorc
