// Ops that look categories, words and the keys of maps up in a list.
#include "compiler/Support/Tables.h"
#include "frontends/Builder/Classical/Lookup.h"
#include "frontends/Builder/Classical/Ngrams.h"
#include "frontends/Builder/Control/Datum.h"
#include "frontends/Builder/Indexing/Index.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Sort.h"
#include "frontends/Builder/Text/Strings.h"
#include "frontends/Builder/Text/Text.h"
#include "frontends/Onnx/Ops/Ml/Attributes.h"

namespace tensorc {

static LogicalResult checkComparable(Builder &b, const Tensor &x, const Tensor &keys) {
  auto classify = [](Type type) { return isString(type) ? 0 : isFloat(type) ? 1 : 2; };
  if (classify(x.elementType) == classify(keys.elementType) && !isNarrow(keys.elementType))
    return success();
  return b.error("its input is " + getTypeName(x.elementType) + ", but its list holds " +
                 getTypeName(keys.elementType));
}

/// The position of each element of `x` in the constant vector `keys`, or -1. NaN finds NaN.
static FailureOr<Tensor> findPositions(Builder &b, const Tensor &x, const Tensor &keys) {
  if (failed(checkComparable(b, x, keys)))
    return failure();
  constexpr int64_t nanKey = INT64_MIN;
  ElementsAttr table = getConstantTensor(keys.value);
  bool areFloats = isFloat(keys.elementType);
  std::vector<int64_t> integers = areFloats ? std::vector<int64_t>() : readIntegerTable(table);
  if (areFloats)
    for (double key : readFloatTable(table))
      integers.push_back(std::isnan(key) ? nanKey : toOrdinal(key));
  Dictionary dictionary(b, integers);
  return map(
      b, {isString(x.elementType) ? getStringIds(x) : x}, b.getI64Type(), [&](ArrayRef<Scalar> e) {
        return dictionary.find(
            areFloats ? select(isNan(e[0]), nanKey, toOrdinal(e[0].to(b.getF64Type()))) : e[0]);
      });
}

/// What stands for a key that is not listed.
static FailureOr<Scalar> readDefault(Node &node, Builder &b, Type type) {
  StringRef string = node.string("default_string", "_Unused");
  int64_t integer = node.integer("default_int64", -1);
  double real = node.real("default_float", -0.0);
  if (!node.has("default_tensor"))
    return isString(type)  ? b.getOnlyElement(createStrings(b, string))
           : isFloat(type) ? b.scalar(real, type)
                           : b.scalar(integer, type);
  FailureOr<Tensor> given = node.tensor("default_tensor");
  if (failed(given) || given->elementType != type)
    return b.error("'default_tensor' must have the type of the values, " + getTypeName(type));
  return b.getOnlyElement(*given);
}

static FailureOr<Tensor> translate(Node &node, Builder &b, const Tensor &keys,
                                   const Tensor &values) {
  if (keys.shape != values.shape)
    return b.error("it has " + toString(keys.shape) + " keys, but " + toString(values.shape) +
                   " values");
  FailureOr<Tensor> positions = findPositions(b, node.input(0), keys);
  FailureOr<Scalar> fallback = readDefault(node, b, values.elementType);
  if (b.hasFailed())
    return failure();
  return map(b, {*positions}, values.elementType, [&](ArrayRef<Scalar> e) {
    return select(e[0] < 0, *fallback, b.extract(values, {max(e[0], 0)}));
  });
}

/// The input's type says in which direction.
static FailureOr<Tensor> translateEitherWay(Node &node, Builder &b, ArrayRef<StringRef> strings,
                                            ArrayRef<int64_t> integers) {
  Tensor keys = createVector(b, integers), values = createStrings(b, strings);
  if (isString(node.input(0).elementType))
    std::swap(keys, values);
  return translate(node, b, keys, values);
}

static FailureOr<Tensor> importCategoryMapper(Node &node, Builder &b) {
  return translateEitherWay(node, b, node.strings("cats_strings"),
                            readIntegers(node, "cats_int64s"));
}

static FailureOr<Tensor> importFirstLabelEncoder(Node &node, Builder &b) {
  SmallVector<StringRef> classes = node.strings("classes_strings");
  return translateEitherWay(node, b, classes, llvm::to_vector(llvm::seq(std::ssize(classes))));
}

static FailureOr<Tensor> importLabelEncoder(Node &node, Builder &b) {
  FailureOr<Tensor> keys =
      readList(node, b, {"keys_strings", "keys_int64s", "keys_floats", "keys_tensor"});
  FailureOr<Tensor> values =
      readList(node, b, {"values_strings", "values_int64s", "values_floats", "values_tensor"});
  return b.hasFailed() ? FailureOr<Tensor>() : translate(node, b, *keys, *values);
}

static FailureOr<Tensor> importOneHotEncoder(Node &node, Builder &b) {
  FailureOr<Tensor> categories = readList(node, b, {"cats_strings", "cats_int64s"});
  if (failed(categories))
    return failure();
  Tensor x = node.input(0);
  if (isFloat(x.elementType))
    x = map(b, {x}, b.getI64Type(), [&](ArrayRef<Scalar> e) {
      return select(abs(e[0]) < 0x1p63, e[0].to(b.getI64Type()), INT64_MIN);
    });
  FailureOr<Tensor> positions = findPositions(b, x, *categories);
  if (failed(positions))
    return failure();
  if (!node.flag("zeros", true))
    checkElements(
        b, *positions, [](const Scalar &position) { return position >= 0; },
        "its input holds a category that the model does not know");
  Shape shape = x.shape;
  shape.push_back(categories->shape[0]);
  return generateWith(b, {*positions}, shape, b.getF32Type(),
                      [&](ArrayRef<Scalar> e, ArrayRef<Scalar> at) {
                        return e[0] == at.back().to(b.getI64Type());
                      });
}

/// The pool holds the unigrams, then the bigrams, and so on. Those of other lengths than are asked
/// for are left out.
static FailureOr<std::vector<Ngram>> readNgrams(Node &node, Builder &b, ArrayRef<int64_t> pool,
                                                ArrayRef<int64_t> columns,
                                                ArrayRef<double> weights) {
  int64_t shortest = node.integer("min_gram_length"), longest = node.integer("max_gram_length");
  SmallVector<int64_t> starts = node.integers("ngram_counts");
  starts.push_back(std::ssize(pool));
  std::vector<Ngram> ngrams;
  for (int64_t length = 1; length < std::ssize(starts); ++length) {
    int64_t begin = starts[length - 1], end = starts[length];
    if (begin < 0 || end < begin || end > std::ssize(pool) || (end - begin) % length != 0)
      return b.error("'ngram_counts' does not divide the pool into whole n-grams");
    for (int64_t start = begin; start < end; start += length) {
      if (columns.empty() || columns.front() < 0 || columns.front() >= INT32_MAX)
        return b.error("'ngram_indexes' needs a position in the output for each n-gram");
      int64_t column = columns.consume_front();
      double weight = weights.empty() ? 1 : weights.consume_front();
      if (length >= shortest && length <= longest)
        ngrams.push_back({pool.slice(start, length), column, weight});
    }
  }
  return ngrams;
}

static FailureOr<Tensor> importTfIdf(Node &node, Builder &b) {
  FailureOr<Tensor> x = readRows(node, b);
  FailureOr<Tensor> pool = readList(node, b, {"pool_strings", "pool_int64s"});
  if (b.hasFailed() || failed(checkComparable(b, *x, *pool)))
    return failure();
  std::vector<int64_t> tokens = readIntegerTable(getConstantTensor(pool->value));
  SmallVector<int64_t> columns = readIntegers(node, "ngram_indexes");
  enum class Mode : uint8_t { Counts, Weights, Both };
  auto mode = node.choice<Mode>(
      "mode", {{"TF", Mode::Counts}, {"IDF", Mode::Weights}, {"TFIDF", Mode::Both}});
  SmallVector<double> weights = node.reals("weights");
  if (mode == Mode::Counts)
    weights.clear();
  if (!weights.empty() && failed(checkCount(b, "weights", weights.size(), columns.size())))
    return failure();
  FailureOr<std::vector<Ngram>> ngrams = readNgrams(node, b, tokens, columns, weights);
  int64_t maxSkip = node.integer("max_skip_count");
  if (failed(ngrams) || maxSkip < 0 || columns.empty())
    return b.error("it needs n-grams, and a 'max_skip_count' that is not negative");
  int64_t width = std::clamp<int64_t>(*llvm::max_element(columns), 0, INT32_MAX) + 1;
  Tensor counts = countNgrams(b, isString(x->elementType) ? getStringIds(*x) : *x, *ngrams,
                              {width, maxSkip, /*countsRepeats=*/mode != Mode::Weights});
  return node.input(0).getRank() == 1 ? reshape(b, counts, {width}) : counts;
}

/// A row of `width` that has each of `values` at its position, and `fill` elsewhere.
static Tensor spreadOverRow(Builder &b, const Tensor &values, const Tensor &positions,
                            const Dim &width, const Scalar &fill) {
  Tensor row =
      scatterInRange(b, b.full({width}, values.elementType, fill),
                     reshape(b, positions, {positions.shape[0], 1}), values, Combiner::Replace);
  return reshape(b, row, {1, width});
}

static FailureOr<Data> importDictVectorizer(Node &node, Builder &b) {
  const Map &entries = *node.datum(0).map;
  FailureOr<Tensor> vocabulary = readList(node, b, {"string_vocabulary", "int64_vocabulary"});
  if (failed(vocabulary))
    return failure();
  FailureOr<Tensor> positions = findPositions(b, entries.keys, *vocabulary);
  if (failed(positions))
    return failure();
  return Data{spreadOverRow(b, entries.values, *positions, vocabulary->shape[0], 0)};
}

static FailureOr<Data> importCastMap(Node &node, Builder &b) {
  const Map &entries = *node.datum(0).map;
  Type string = getStringType(b.getContext());
  Type type = node.choice<Type>(
      "cast_to",
      {{"TO_FLOAT", b.getF32Type()}, {"TO_INT64", b.getI64Type()}, {"TO_STRING", string}});
  bool involvesStrings = isString(type) != isString(entries.values.elementType);
  Tensor values =
      involvesStrings ? castStrings(b, entries.values, type) : convert(b, entries.values, type);
  int64_t width = node.integer("max_map", 1);
  if (node.choice<bool>("map_form", {{"DENSE", false}, {"SPARSE", true}})) {
    if (width < 1)
      return b.error("'max_map' must be positive");
    checkElements(
        b, entries.keys, [](const Scalar &key) { return key >= 0; }, "the key {0} is negative");
    Scalar fill = type == string ? b.getOnlyElement(createStrings(b, StringRef("0.f"))) : 0;
    return Data{spreadOverRow(b, values, entries.keys, width, fill)};
  }
  Dim count = entries.keys.shape[0];
  FailureOr<Ranking> order = topK(b, entries.keys, count, 0, /*largest=*/false);
  if (failed(order))
    return failure();
  Tensor sorted =
      map(b, {order->indices}, type, [&](ArrayRef<Scalar> e) { return b.extract(values, {e[0]}); });
  return Data{reshape(b, sorted, {1, count})};
}

void addMlEncoderOps(OpTable &ops) {
  ops.addGeneral("CastMap", mlOp(), importCastMap);
  ops.add("CategoryMapper", mlOp(), importCategoryMapper);
  ops.addGeneral("DictVectorizer", mlOp(), importDictVectorizer);
  ops.add("LabelEncoder", mlOp(), importFirstLabelEncoder);
  ops.add("LabelEncoder", mlOp(2), importLabelEncoder);
  ops.add("OneHotEncoder", mlOp(), importOneHotEncoder);
  ops.add("TfIdfVectorizer", {.since = 9}, importTfIdf);
}

} // namespace tensorc
