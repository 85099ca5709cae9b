// Ops on strings.
#include "frontends/Builder/Text/Text.h"

#include "frontends/Builder/Control/Datum.h"
#include "frontends/Onnx/Ops/Families.h"

namespace tensorc {

static FailureOr<Tensor> importStringConcat(Node &node, Builder &b) {
  return concatStrings(b, node.input(0), node.input(1));
}

static FailureOr<Tensor> importRegexFullMatch(Node &node, Builder &b) {
  return matchStrings(b, node.input(0), node.string("pattern"));
}

static FailureOr<Tensors> importStringSplit(Node &node, Builder &b) {
  auto [parts, counts] =
      splitStrings(b, node.input(0), node.string("delimiter", ""), node.integer("maxsplit", -1));
  return Tensors{parts, counts};
}

static FailureOr<Tensor> importStringNormalizer(Node &node, Builder &b) {
  using enum NormalizeOptions::Case;
  return normalizeStrings(
      b, node.input(0),
      {.result = node.choice<NormalizeOptions::Case>(
           "case_change_action", {{"NONE", Kept}, {"LOWER", Lower}, {"UPPER", Upper}}),
       .stopWords = node.strings("stopwords"),
       .isCaseSensitive = node.flag("is_case_sensitive", false),
       .locale = node.string("locale", "")});
}

static FailureOr<Data> importTokenizer(Node &node, Builder &b) {
  const std::optional<Tensor> &x = node.datum(0).tensor;
  if (!x || !isString(x->elementType))
    return b.error("its input must be a tensor of strings");
  TokenOptions options{.separators = node.strings("separators"),
                       .pattern = node.string("tokenexp", ""),
                       .leastCharacters = node.integer("mincharnum"),
                       .marks = node.integer("mark") != 0,
                       .padding = node.string("pad_value")};
  if (options.leastCharacters < 1 || (options.separators.empty() && options.pattern.empty()))
    return b.error("it needs 'separators' or 'tokenexp', and a positive 'mincharnum'");
  // Both of these make a token of each character, even of a newline.
  if (options.separators.empty()
          ? options.pattern == "."
          : options.separators.size() == 1 && options.separators[0].empty()) {
    options.separators.clear();
    options.pattern = "(?s).";
  }
  FailureOr<Tensor> tokens = tokenize(b, *x, options);
  return failed(tokens) ? FailureOr<Data>() : Data{*tokens};
}

void addTextOps(OpTable &ops) {
  ops.add("RegexFullMatch", {.since = 20}, importRegexFullMatch);
  ops.add("StringConcat", {.since = 20}, importStringConcat);
  ops.add("StringNormalizer", {.since = 10}, importStringNormalizer);
  ops.add("StringSplit", {.since = 20}, importStringSplit);
  ops.addGeneral("Tokenizer", microsoftOp(1, 1), importTokenizer);
}

} // namespace tensorc
