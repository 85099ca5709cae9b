// RE2 judges a pattern, and says which characters each of its atoms matches. It does not show its
// own tree, so the structure around the atoms is read here, from text that is known to be valid.
#include "frontends/Builder/Text/Regex.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/ConvertUTF.h"

#include <re2/re2.h>

using namespace tensorc;
using llvm::UTF32;

static uint32_t decodeFirst(StringRef text) {
  const llvm::UTF8 *next = text.bytes_begin();
  llvm::UTF32 point = 0;
  llvm::convertUTF8Sequence(&next, text.bytes_end(), &point, llvm::lenientConversion);
  return point;
}

/// Every character, in order.
static StringRef getAllCharacters() {
  static const std::string all = [] {
    std::string text((UNI_MAX_LEGAL_UTF32 + 1) * UNI_MAX_UTF8_BYTES_PER_CODE_POINT, '\0');
    char *next = text.data();
    for (uint32_t point = 0; point <= UNI_MAX_LEGAL_UTF32; ++point)
      if (char *end = next; llvm::ConvertCodePointToUTF8(point, end))
        next = end;
    return text.substr(0, next - text.data());
  }();
  return all;
}

static CharacterSet findCharacters(const std::string &atom) {
  RE2 runs("(?:" + atom + ")+");
  StringRef all = getAllCharacters();
  CharacterSet set;
  re2::StringPiece run;
  for (size_t at = 0;
       runs.Match({all.data(), all.size()}, at, all.size(), RE2::UNANCHORED, &run, 1);) {
    set.push_back(decodeFirst({run.data(), run.size()}));
    at = run.data() + run.size() - all.data();
    if (at < all.size())
      set.push_back(decodeFirst(all.substr(at)));
  }
  return set;
}

namespace {
class Parser {
public:
  explicit Parser(StringRef pattern) : rest(pattern) {}
  Regex parseChoice();

  bool hasRawBytes = false;

private:
  /// Adds to a sequence what the text starts with.
  void parseAtom(std::vector<Regex> &sequence);
  bool parseRepeat(std::vector<Regex> &sequence);
  void parseGroup(std::vector<Regex> &sequence);
  size_t measureEscape(size_t at) const;
  size_t measureClass() const;
  Regex matchOne(StringRef atom, bool isLiteral);

  StringRef rest;
  /// The letters of the flags that are set.
  std::string flags;
  llvm::StringMap<CharacterSet> sets;
};
} // namespace

Regex Parser::matchOne(StringRef atom, bool isLiteral) {
  if (isLiteral && !StringRef(flags).contains('i'))
    return {.kind = Regex::Kind::Character,
            .characters = {decodeFirst(atom), decodeFirst(atom) + 1}};
  std::string spelling = isLiteral ? RE2::QuoteMeta(atom.str()) : atom.str();
  spelling = "(?" + flags + ":" + spelling + ")";
  auto [entry, isNew] = sets.try_emplace(spelling);
  if (isNew)
    entry->second = findCharacters(spelling);
  return {.kind = Regex::Kind::Character, .characters = entry->second};
}

/// Where the escape that starts at `at` ends.
size_t Parser::measureEscape(size_t at) const {
  char kind = rest[at + 1];
  if (StringRef("pPx").contains(kind))
    return rest[at + 2] == '{' ? rest.find('}', at) + 1 : at + (kind == 'x' ? 4 : 3);
  if (llvm::isDigit(kind))
    return std::min({at + 4, rest.find_first_not_of("01234567", at + 1), rest.size()});
  return at + 2;
}

size_t Parser::measureClass() const {
  size_t first = rest.starts_with("[^") ? 2 : 1;
  for (size_t at = first;;) {
    if (rest[at] == ']' && at > first)
      return at + 1;
    size_t nameEnd = rest.substr(at).starts_with("[:") ? rest.find(":]", at + 2) : StringRef::npos;
    at = nameEnd != StringRef::npos ? nameEnd + 2 : rest[at] == '\\' ? at + 2 : at + 1;
  }
}

void Parser::parseGroup(std::vector<Regex> &sequence) {
  std::string outer = flags;
  if (rest.consume_front("?P<") || rest.consume_front("?<")) {
    rest = rest.split('>').second;
  } else if (rest.consume_front("?")) {
    auto [set, cleared] = rest.take_front(rest.find_first_of(":)")).split('-');
    flags += set;
    std::erase_if(flags, [removed = cleared](char flag) { return removed.contains(flag); });
    rest = rest.drop_front(rest.find_first_of(":)"));
    if (rest.consume_front(")"))
      return;
    rest = rest.drop_front();
  }
  sequence.push_back(parseChoice());
  rest.consume_front(")");
  flags = outer;
}

void Parser::parseAtom(std::vector<Regex> &sequence) {
  using enum Regex::Anchor;
  bool byLines = StringRef(flags).contains('m');
  for (auto [spelling, anchor] :
       {std::pair<StringRef, Regex::Anchor>{"^", byLines ? LineStart : TextStart},
        {"$", byLines ? LineEnd : TextEnd},
        {"\\A", TextStart},
        {"\\z", TextEnd},
        {"\\b", WordEdge},
        {"\\B", NoWordEdge}})
    if (rest.consume_front(spelling))
      return sequence.push_back({.kind = Regex::Kind::Anchor, .anchor = anchor});
  if (rest.consume_front("("))
    return parseGroup(sequence);
  auto take = [&](size_t size, bool isLiteral) {
    sequence.push_back(matchOne(rest.take_front(size), isLiteral));
    rest = rest.substr(size);
  };
  if (rest.consume_front("\\Q")) {
    while (!rest.empty() && !rest.consume_front("\\E"))
      take(llvm::getNumBytesForUTF8(rest.front()), /*isLiteral=*/true);
    return;
  }
  hasRawBytes |= rest.starts_with("\\C");
  if (rest.front() == '\\' || rest.front() == '[')
    return take(rest.front() == '[' ? measureClass() : measureEscape(0), /*isLiteral=*/false);
  take(llvm::getNumBytesForUTF8(rest.front()), rest.front() != '.');
}

bool Parser::parseRepeat(std::vector<Regex> &sequence) {
  static const RE2 counted(R"(\{(0|[1-9]\d{0,8})(,(0|[1-9]\d{0,8})?)?\})");
  Regex repeat{.kind = Regex::Kind::Repeat};
  re2::StringPiece text(rest.data(), rest.size());
  std::string comma;
  std::string most;
  if (rest.consume_front("?")) {
    repeat.most = 1;
  } else if (rest.consume_front("+")) {
    repeat.least = 1;
  } else if (RE2::Consume(&text, counted, &repeat.least, &comma, &most)) {
    rest = rest.take_back(text.size());
    if (comma != ",")
      repeat.most = comma.empty() ? repeat.least : std::stoi(most);
  } else if (!rest.consume_front("*")) {
    return false;
  }
  rest.consume_front("?");
  repeat.parts.push_back(std::move(sequence.back()));
  sequence.back() = std::move(repeat);
  return true;
}

Regex Parser::parseChoice() {
  Regex choice{.kind = Regex::Kind::Choice, .parts = {Regex()}};
  while (!rest.empty() && rest.front() != ')') {
    std::vector<Regex> &sequence = choice.parts.back().parts;
    if (rest.consume_front("|"))
      choice.parts.emplace_back();
    else if (sequence.empty() || !parseRepeat(sequence))
      parseAtom(sequence);
  }
  return choice;
}

llvm::Expected<Regex> tensorc::parseRegex(StringRef pattern) {
  // Groups inside one another are read by recursion.
  constexpr size_t mostGroups = 1000;
  if (RE2 judge(pattern.str(), RE2::Quiet); !judge.ok())
    return llvm::createStringError(judge.error());
  if (pattern.count('(') > mostGroups)
    return llvm::createStringError("it has more than " + Twine(mostGroups) + " groups");
  Parser parser(pattern);
  Regex regex = parser.parseChoice();
  if (parser.hasRawBytes)
    return llvm::createStringError("\\C, which matches part of a character, is not supported");
  return regex;
}
