// Regular expressions in RE2's syntax, as trees.
#pragma once

#include "compiler/Support/Llvm.h"
#include "llvm/Support/Error.h"

#include <vector>

namespace tensorc {

/// The code points at which membership changes, in order. The first is the least member.
using CharacterSet = std::vector<uint32_t>;

struct Regex {
  enum class Kind : uint8_t { Sequence, Choice, Repeat, Character, Anchor };
  enum class Anchor : uint8_t { TextStart, TextEnd, LineStart, LineEnd, WordEdge, NoWordEdge };

  Kind kind = Kind::Sequence;
  std::vector<Regex> parts;
  CharacterSet characters;
  Anchor anchor = Anchor::TextStart;
  int least = 0;
  /// None for no limit.
  std::optional<int> most;
};

/// Whether a repetition is greedy is dropped, since only longest matches are asked for.
llvm::Expected<Regex> parseRegex(StringRef pattern);

} // namespace tensorc
