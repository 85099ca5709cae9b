// Thompson's construction, and then the subset construction over classes of characters that the
// pattern does not tell apart. An anchor looks at the characters on both sides of it, so a state
// remembers what kind of character led to it, and says only on the next one whether a match ends.
#include "frontends/Builder/Text/Automaton.h"

#include "frontends/Builder/Text/Regex.h"
#include "llvm/ADT/StringExtras.h"

#include <map>
#include <set>

using namespace tensorc;

namespace {
/// All that an anchor asks about a character.
enum class Neighbor : uint8_t { Other, Word, Newline, Edge };

/// A state of the nondeterministic automaton. The first accepts.
struct Node {
  /// The character or the anchor that leads on to `next`. Null if nothing need.
  const Regex *test = nullptr;
  SmallVector<int, 2> next;
};

class AutomatonBuilder {
public:
  explicit AutomatonBuilder(const Regex &regex) : first(addNodes(regex, 0)) {}
  /// None if the automaton is too large.
  std::optional<std::vector<uint32_t>> build();

private:
  using State = std::pair<std::set<int>, Neighbor>;

  /// Returns the node from which `regex` leads to `next`.
  int addNodes(const Regex &regex, int next);
  int addNode(Node node) {
    nodes.push_back(std::move(node));
    return static_cast<int>(nodes.size()) - 1;
  }
  /// Fills in `examples`, and gives the class from each code point on at which that may change.
  std::map<uint32_t, uint32_t> findClasses();
  Neighbor getNeighbor(size_t characterClass) const;
  uint32_t number(State state);
  uint32_t step(const State &state, size_t characterClass);

  static constexpr size_t mostWords = 1 << 22;
  static constexpr uint32_t asciiCount = 128;
  std::vector<Node> nodes{1};
  bool hasAnchors = false;
  int first;
  /// A character of each class but the last, which is the edge of the text.
  std::vector<uint32_t> examples;
  std::map<State, uint32_t> numbers;
  std::vector<const State *> states;
};
} // namespace

static bool isMember(const CharacterSet &set, uint32_t point) {
  return (llvm::upper_bound(set, point) - set.begin()) % 2 == 1;
}

static Neighbor findNeighbor(uint32_t point) {
  if (point == '\n')
    return Neighbor::Newline;
  bool isWord = point == '_' || (point <= 'z' && llvm::isAlnum(static_cast<char>(point)));
  return isWord ? Neighbor::Word : Neighbor::Other;
}

static bool holds(Regex::Anchor anchor, Neighbor before, Neighbor after) {
  using enum Regex::Anchor;
  if (anchor == WordEdge || anchor == NoWordEdge)
    return ((before == Neighbor::Word) != (after == Neighbor::Word)) == (anchor == WordEdge);
  Neighbor outside = anchor == TextStart || anchor == LineStart ? before : after;
  return outside == Neighbor::Edge ||
         (outside == Neighbor::Newline && (anchor == LineStart || anchor == LineEnd));
}

int AutomatonBuilder::addNodes(const Regex &regex, int next) {
  hasAnchors |= regex.kind == Regex::Kind::Anchor;
  if (regex.kind == Regex::Kind::Character || regex.kind == Regex::Kind::Anchor)
    return addNode({&regex, {next}});
  if (regex.kind == Regex::Kind::Sequence) {
    for (const Regex &part : llvm::reverse(regex.parts))
      next = addNodes(part, next);
    return next;
  }
  if (regex.kind == Regex::Kind::Choice)
    return addNode({nullptr, llvm::map_to_vector<2>(regex.parts, [&](const Regex &part) {
                      return addNodes(part, next);
                    })});
  int start = next;
  if (!regex.most) {
    start = addNode({nullptr, {next}});
    int body = addNodes(regex.parts.front(), start);
    nodes[start].next.push_back(body);
  }
  for (int count = regex.least; count < regex.most.value_or(0); ++count)
    start = addNode({nullptr, {next, addNodes(regex.parts.front(), start)}});
  for (int count = 0; count < regex.least; ++count)
    start = addNodes(regex.parts.front(), start);
  return start;
}

std::map<uint32_t, uint32_t> AutomatonBuilder::findClasses() {
  std::set<CharacterSet> sets;
  std::set<uint32_t> starts;
  for (uint32_t point : llvm::seq(asciiCount + 1))
    starts.insert(point);
  for (const Node &node : nodes)
    if (node.test && sets.insert(node.test->characters).second)
      starts.insert(node.test->characters.begin(), node.test->characters.end());
  std::map<std::pair<Neighbor, std::vector<bool>>, uint32_t> classes;
  std::map<uint32_t, uint32_t> ranges;
  for (uint32_t point : starts) {
    std::vector<bool> memberships;
    for (const CharacterSet &set : sets)
      memberships.push_back(isMember(set, point));
    auto [entry, isNew] = classes.try_emplace({findNeighbor(point), memberships}, examples.size());
    if (isNew)
      examples.push_back(point);
    ranges[point] = entry->second;
  }
  return ranges;
}

Neighbor AutomatonBuilder::getNeighbor(size_t characterClass) const {
  if (!hasAnchors)
    return Neighbor::Other;
  return characterClass < examples.size() ? findNeighbor(examples[characterClass]) : Neighbor::Edge;
}

uint32_t AutomatonBuilder::number(State state) {
  if (state.first.empty())
    state = {};
  auto [entry, isNew] = numbers.try_emplace(std::move(state), states.size());
  if (isNew)
    states.push_back(&entry->first);
  return entry->second;
}

uint32_t AutomatonBuilder::step(const State &state, size_t characterClass) {
  State after{{}, getNeighbor(characterClass)};
  SetVector<int> reached(state.first.begin(), state.first.end());
  for (size_t index = 0; index < reached.size(); ++index) {
    const auto &[test, next] = nodes[reached[index]];
    if (test && test->kind == Regex::Kind::Character) {
      if (characterClass < examples.size() && isMember(test->characters, examples[characterClass]))
        after.first.insert(next.front());
    } else if (!test || holds(test->anchor, state.second, after.second)) {
      reached.insert_range(next);
    }
  }
  return 2 * number(std::move(after)) + reached.contains(0);
}

std::optional<std::vector<uint32_t>> AutomatonBuilder::build() {
  std::map<uint32_t, uint32_t> ranges = findClasses();
  auto classCount = static_cast<uint32_t>(examples.size() + 1);
  std::vector<uint32_t> table{classCount, static_cast<uint32_t>(ranges.size()) - asciiCount};
  for (auto [point, characterClass] : ranges) {
    if (point >= asciiCount)
      table.push_back(point);
    table.push_back(characterClass);
  }
  number({});
  for (size_t before : llvm::seq(classCount))
    table.push_back(number({{first}, getNeighbor(before)}));
  // A state counts with the nodes that it holds, which bounds the time and memory taken here.
  for (size_t index = 0, work = 0; index < states.size(); ++index) {
    if ((work += classCount + states[index]->first.size()) > mostWords)
      return std::nullopt;
    for (size_t characterClass : llvm::seq(classCount))
      table.push_back(step(*states[index], characterClass));
  }
  return table;
}

llvm::Expected<std::vector<uint32_t>> tensorc::buildAutomaton(StringRef pattern) {
  llvm::Expected<Regex> regex = parseRegex(pattern);
  if (!regex)
    return regex.takeError();
  if (std::optional<std::vector<uint32_t>> table = AutomatonBuilder(*regex).build())
    return *table;
  return llvm::createStringError("its automaton is past the limit of 16 MiB");
}
