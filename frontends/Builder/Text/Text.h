// Ops on the characters of strings. Each calls the runtime for one element at a time.
#pragma once

#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

/// The operands broadcast.
Tensor concatStrings(Builder &b, const Tensor &front, const Tensor &back);

/// Whether the regular expression matches the whole of each string.
FailureOr<Tensor> matchStrings(Builder &b, const Tensor &x, StringRef pattern);

/// From strings to numbers, or from numbers to strings.
Tensor castStrings(Builder &b, const Tensor &x, Type type);

/// Integers along a new last axis, whose rows order as the strings' bytes do.
Tensor getStringKeys(Builder &b, const Tensor &x);

struct StringParts {
  /// Along a new last axis, which empty strings fill up.
  Tensor parts;
  Tensor counts;
};
/// Without a delimiter, runs of spaces cut. A negative `mostCuts` is no limit.
StringParts splitStrings(Builder &b, const Tensor &x, StringRef delimiter, int64_t mostCuts);

struct TokenOptions {
  /// A token is what matches `pattern`, or else what lies between the matches of each of these.
  SmallVector<StringRef> separators;
  StringRef pattern;
  int64_t leastCharacters = 1;
  /// Whether the control characters for the start and the end of text stand around the tokens.
  bool marks = false;
  StringRef padding;
};
/// The tokens of each string, along a new last axis.
FailureOr<Tensor> tokenize(Builder &b, const Tensor &x, const TokenOptions &options);

struct NormalizeOptions {
  enum class Case : uint8_t { Kept, Lower, Upper };
  Case result = Case::Kept;
  SmallVector<StringRef> stopWords;
  bool isCaseSensitive = false;
  StringRef locale;
};
/// Drops the stop words from the last axis, which keeps one empty string if all go. Any other axes
/// must then have size 1.
FailureOr<Tensor> normalizeStrings(Builder &b, const Tensor &x, const NormalizeOptions &options);

} // namespace tensorc
