#include "frontends/Builder/Text/Text.h"

#include "compiler/Dialect/Text.h"
#include "frontends/Builder/Control/Control.h"
#include "frontends/Builder/Core/Broadcast.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Find.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"
#include "frontends/Builder/Math/Reduce.h"
#include "frontends/Builder/Text/Automaton.h"
#include "frontends/Builder/Text/Strings.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/Support/ConvertUTF.h"

#include <clocale>
#include <cwctype>

namespace tensorc {

using llvm::UTF32;

/// Calls a function of the runtime on the elements of `operands`, which broadcast, and then on
/// `constants`. All are held in 64 bits, and the result is `i64`.
static Tensor callForEach(Builder &b, StringRef function, ArrayRef<Tensor> operands,
                          ArrayRef<int64_t> constants = {}) {
  b.intern(""); // The runtime has these functions only for a model with strings.
  Shape shape;
  for (const Tensor &operand : operands)
    shape = broadcastShapes(b, shape, operand.shape);
  Dim count = product(shape);
  auto flat = llvm::map_to_vector<2>(operands, [&](const Tensor &operand) {
    return reshape(b, broadcastTo(b, operand, shape), {count});
  });
  auto callOnce = [&](const Dim &position, ArrayRef<Tensor> done) {
    SmallVector<Value> words;
    for (const Tensor &operand : flat)
      words.push_back(b.extract(operand, {position}).getValue());
    for (int64_t constant : constants)
      words.push_back(b.scalar(constant, b.getI64Type()).getValue());
    Value result = b.emit<TextOp>(b.getI64Type(), function, words);
    return Tensors{{b.emit<tensor::InsertOp>(result, done[0].value, b.getValue(position)),
                    done[0].elementType, done[0].shape}};
  };
  Tensors results{b.empty({count}, b.getI64Type())};
  if (count != 0)
    results = repeat(b, count, results, callOnce).value_or(results);
  return reshape(b, results.front(), shape);
}

static int64_t internTable(Builder &b, ArrayRef<uint32_t> words) {
  return b.intern({reinterpret_cast<const char *>(words.data()), words.size() * sizeof(uint32_t)});
}

static FailureOr<int64_t> internAutomaton(Builder &b, StringRef pattern) {
  llvm::Expected<std::vector<uint32_t>> table = buildAutomaton(pattern);
  if (!table)
    return b.error("the pattern '" + pattern + "': " + toString(table.takeError()));
  return internTable(b, *table);
}

Tensor concatStrings(Builder &b, const Tensor &front, const Tensor &back) {
  return getStringsOf(callForEach(b, "concat", {front, back}));
}

FailureOr<Tensor> matchStrings(Builder &b, const Tensor &x, StringRef pattern) {
  FailureOr<int64_t> automaton = internAutomaton(b, pattern);
  if (failed(automaton))
    return failure();
  return convert(b, callForEach(b, "match", x, *automaton), b.getI1Type());
}

Tensor castStrings(Builder &b, const Tensor &x, Type type) {
  Type number = isString(type) ? x.elementType : type;
  Type wide = isFloat(number) ? Type(b.getF64Type()) : b.getI64Type();
  std::string kind = isFloat(number) ? "_real" : "_integer";
  if (!isString(type))
    return map(b, callForEach(b, "parse" + kind, x, isUnsigned(number)), type,
               [&](ArrayRef<Scalar> bits) { return bits[0].bitcast(wide); });
  Tensor bits = map(b, x, b.getI64Type(), [&](ArrayRef<Scalar> element) {
    return element[0].to(wide).bitcast(b.getI64Type());
  });
  return getStringsOf(callForEach(b, "format" + kind, bits, isUnsigned(number)));
}

/// The greatest of some counts, or 0.
static Dim findGreatest(Builder &b, const Tensor &counts) {
  Tensor all = pad(b, reshape(b, counts, {counts.getElementCount()}), {1}, {0});
  Tensor greatest = reduce(b, all, Reduction::Max, {0}, /*keepDims=*/false);
  return b.abbreviate(b.toDim(b.getOnlyElement(greatest)));
}

/// Calls a function on each element of `x` and each of `positions`, which make a new last axis.
static Tensor callAlong(Builder &b, StringRef function, const Tensor &x, const Dim &count,
                        function_ref<Scalar(const Scalar &)> getPosition, int64_t constant) {
  Tensor positions =
      generate(b, count, b.getI64Type(), [&](ArrayRef<Scalar> at) { return getPosition(at[0]); });
  return callForEach(b, function, {unsqueeze(b, x, {x.getRank()}), positions}, constant);
}

Tensor getStringKeys(Builder &b, const Tensor &x) {
  constexpr int64_t bytesPerKey = 7;
  Dim count = ceilDiv(findGreatest(b, callForEach(b, "size", x)), bytesPerKey);
  return callAlong(
      b, "key", x, count, [&](const Scalar &key) { return key * bytesPerKey; }, bytesPerKey);
}

StringParts splitStrings(Builder &b, const Tensor &x, StringRef delimiter, int64_t mostCuts) {
  Tensor lists = callForEach(b, "split", x, {b.intern(delimiter), mostCuts});
  Tensor counts = callForEach(b, "count", lists);
  return {getStringsOf(callAlong(b, "item", lists, findGreatest(b, counts), std::identity(), 0)),
          counts};
}

FailureOr<Tensor> tokenize(Builder &b, const Tensor &x, const TokenOptions &options) {
  bool separates = !options.separators.empty();
  Tensor lists = separates ? callForEach(b, "enlist", x) : x;
  for (StringRef pattern : separates ? ArrayRef(options.separators) : options.pattern) {
    FailureOr<int64_t> automaton = internAutomaton(b, pattern);
    if (failed(automaton))
      return failure();
    lists = callForEach(b, separates ? "separate" : "find", lists,
                        {*automaton, options.leastCharacters});
  }
  Tensor counts = callForEach(b, "count", lists);
  Dim width = findGreatest(b, counts);
  int64_t padding = b.intern(options.padding);
  if (!options.marks)
    return getStringsOf(callAlong(b, "item", lists, width, std::identity(), padding));
  Tensor tokens = callAlong(
      b, "item", lists, b.abbreviate(width + 2 * min(width, 1)),
      [](const Scalar &position) { return position - 1; }, padding);
  return getStringsOf(
      generateWith(b, {tokens}, tokens.shape, b.getI64Type(), [&](auto token, auto at) {
        Scalar isEnd = at.back() == b.extract(counts, at.drop_back()).toIndex() + 1;
        return select(at.back() == 0, b.intern("\x02"), select(isEnd, b.intern("\x03"), token[0]));
      }));
}

/// Each character that has the other case, with that. Only Turkish and Azeri, which keep the dot of
/// an i, and the C locale, which knows only ASCII, differ from Unicode's simple mapping.
static FailureOr<std::map<uint32_t, uint32_t>> findCases(Builder &b, StringRef locale,
                                                         bool toUpper) {
  static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (!unicode)
    return b.error("changing case needs the locale C.UTF-8, which this machine lacks");
  std::map<uint32_t, uint32_t> cases;
  uint32_t last = locale == "C" || locale == "POSIX" ? 'z' : UNI_MAX_LEGAL_UTF32;
  for (uint32_t point = 0; point <= last; ++point)
    if (uint32_t other = (toUpper ? towupper_l : towlower_l)(point, unicode); other != point)
      cases[point] = other;
  if (locale.starts_with("tr") || locale.starts_with("az"))
    cases[toUpper ? 'i' : 'I'] = toUpper ? U'İ' : U'ı';
  return cases;
}

static FailureOr<Tensor> changeCase(Builder &b, const Tensor &x, StringRef locale, bool toUpper) {
  auto cases = findCases(b, locale, toUpper);
  if (failed(cases))
    return failure();
  std::vector<uint32_t> table;
  for (auto [point, other] : *cases)
    table.insert(table.end(), {point, other});
  return getStringsOf(callForEach(b, "recase", x, internTable(b, table)));
}

static FailureOr<Tensor> dropStopWords(Builder &b, const Tensor &x,
                                       const NormalizeOptions &options) {
  for (const Dim &size : llvm::drop_end(x.shape))
    b.require(eq(size, 1), "stop words can be dropped from one row, but there are {0}", size);
  Tensor row = reshape(b, b.simplify(x), {x.shape.back()});
  std::array<FailureOr<Tensor>, 2> compared{row, createStrings(b, options.stopWords)};
  for (FailureOr<Tensor> &words : compared)
    if (!options.isCaseSensitive && failed(words = changeCase(b, *words, options.locale, false)))
      return failure();
  Tensor differs = map(b, {unsqueeze(b, *compared[0], {1}), *compared[1]}, b.getI1Type(),
                       [](ArrayRef<Scalar> words) { return words[0] != words[1]; });
  FailureOr<Tensor> kept = compress(b, row, reduce(b, differs, Reduction::Min, {1}, false), 0);
  if (failed(kept))
    return failure();
  Tensor filled = pad(b, *kept, {0}, {max(1 - kept->shape[0], 0)});
  Shape shape(x.getRank(), 1);
  shape.back() = filled.shape[0];
  return reshape(b, filled, shape);
}

FailureOr<Tensor> normalizeStrings(Builder &b, const Tensor &x, const NormalizeOptions &options) {
  if (x.getRank() == 0)
    return b.error("its input must have rank 1 or 2");
  FailureOr<Tensor> kept = options.stopWords.empty() ? x : dropStopWords(b, x, options);
  if (failed(kept) || options.result == NormalizeOptions::Case::Kept)
    return kept;
  return changeCase(b, *kept, options.locale, options.result == NormalizeOptions::Case::Upper);
}

} // namespace tensorc
