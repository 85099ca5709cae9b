#include "frontends/Builder/Model/Ties.h"

namespace tensorc {

Ties::Ties(ArrayRef<Port> ports, const ImportOptions &options) {
  llvm::StringMap<int64_t> counts;
  for (auto [index, port] : llvm::enumerate(ports)) {
    for (auto [position, axis] : llvm::enumerate(port.axes)) {
      if (port.isPlain() && !axis.name.empty()) {
        members.push_back({index, position, axis.name});
        ++counts[axis.name];
      }
    }
  }
  for (const std::string &name : llvm::make_first_range(options.dims))
    counts.erase(name);
  for (const std::vector<Axis> &axes : llvm::make_second_range(options.shapes))
    for (const Axis &axis : axes)
      counts.erase(axis.name);
  std::erase_if(members, [&](const Member &member) { return counts.lookup(member.name) < 2; });
  for (auto [index, member] : llvm::enumerate(members))
    member.leader = index;
}

void Ties::regroup(MutableArrayRef<Port> ports, function_ref<size_t(size_t)> getKey) const {
  llvm::StringMap<DenseMap<size_t, int64_t>> groups;
  for (auto [index, member] : llvm::enumerate(members)) {
    DenseMap<size_t, int64_t> &own = groups[member.name];
    ports[member.port].axes[member.axis].group =
        own.try_emplace(getKey(index), own.size()).first->second;
  }
}

void Ties::loosenAll(MutableArrayRef<Port> ports) const {
  regroup(ports, [](size_t index) { return index; });
}

bool Ties::isComplete() const {
  llvm::StringMap<size_t> leaders;
  return llvm::all_of(members, [&](const Member &member) {
    return leaders.try_emplace(member.name, member.leader).first->second == member.leader;
  });
}

void Ties::apply(MutableArrayRef<Port> ports) const {
  regroup(ports, [&](size_t index) { return members[index].leader; });
}

void Ties::loosenBroadcasts(MutableArrayRef<Port> ports) const {
  regroup(ports,
          [&](size_t index) { return members[index].isBroadcast ? index : members[index].leader; });
}

void Ties::tie(size_t first, size_t second, bool isBroadcast) {
  isBroadcast |= members[first].isBroadcast || members[second].isBroadcast;
  auto [kept, dropped] = std::minmax({members[first].leader, members[second].leader});
  for (Member &member : members) {
    if (member.leader == kept || member.leader == dropped) {
      member.leader = kept;
      member.isBroadcast = isBroadcast;
    }
  }
}

bool Ties::isMentioned(const Member &member, ArrayRef<Dim> sizes) {
  auto isMember = [&](const Dim::Atom &atom) {
    return atom.symbol == member.symbol.getAtom()->symbol;
  };
  return llvm::any_of(sizes, [&](const Dim &size) { return size.contains(isMember); });
}

void Ties::tieAcross(Builder &b, ArrayRef<Dim> first, ArrayRef<Dim> second) {
  for (auto [index, member] : llvm::enumerate(members)) {
    if (!isMentioned(member, first) || isMentioned(member, second))
      continue;
    for (auto [otherIndex, other] : llvm::enumerate(members)) {
      if (other.name == member.name && isMentioned(other, second) && !isMentioned(other, first)) {
        tie(index, otherIndex, /*isBroadcast=*/false);
        b.assume(eq(member.symbol, other.symbol));
      }
    }
  }
}

void Ties::tieSiblings(ArrayRef<Port> ports) {
  constexpr size_t leastSiblings = 4;
  using Declaration = std::vector<std::pair<int64_t, std::string>>;
  std::map<std::pair<Declaration, size_t>, SmallVector<size_t>> siblings;
  for (auto [index, member] : llvm::enumerate(members)) {
    Declaration declaration;
    for (const Axis &axis : ports[member.port].axes)
      declaration.emplace_back(axis.size, axis.name);
    siblings[{declaration, member.axis}].push_back(index);
  }
  for (ArrayRef<size_t> alike : llvm::make_second_range(siblings))
    for (size_t index : alike.size() < leastSiblings ? ArrayRef<size_t>() : alike)
      tie(alike.front(), index, /*isBroadcast=*/false);
}

void Ties::tieBroadcast(Builder &b, const Dim &x, const Dim &y) {
  if (x == 1 || y == 1 || x == y)
    return;
  // The members that the sizes mention, and whether both do.
  SmallVector<std::pair<size_t, bool>> mentioned;
  for (auto [index, member] : llvm::enumerate(members))
    if (int sides = isMentioned(member, x) + isMentioned(member, y))
      mentioned.emplace_back(index, sides == 2);
  for (auto [first, isFirstCommon] : mentioned) {
    for (auto [second, isSecondCommon] : mentioned) {
      // Two sizes that are both made from an image's height and width say nothing of those.
      bool areUnrelated =
          isFirstCommon && isSecondCommon && members[first].port == members[second].port;
      if (first < second && members[first].name == members[second].name && !areUnrelated) {
        tie(first, second, /*isBroadcast=*/true);
        b.assume(eq(members[first].symbol, members[second].symbol));
      }
    }
  }
}

void Ties::watch(Builder &b, ArrayRef<Datum> inputs) {
  for (Member &member : members) {
    member.symbol = inputs[member.port].tensor->shape[member.axis];
    b.assume(eq(member.symbol, members[member.leader].symbol));
  }
  b.onBroadcast = [this, &b](const Dim &x, const Dim &y) {
    tieBroadcast(b, b.simplify(x), b.simplify(y));
  };
}

void Ties::conclude(const Builder &b) {
  llvm::StringMap<std::map<Dim, size_t, Dim::Order>> firstWithSize;
  for (auto [index, member] : llvm::enumerate(members))
    tie(firstWithSize[member.name].try_emplace(b.simplify(member.symbol), index).first->second,
        index, /*isBroadcast=*/false);
}

Condition Ties::findAgreement(ArrayRef<Datum> inputs) const {
  auto getSize = [&](const Member &of) { return inputs[of.port].tensor->shape[of.axis]; };
  Condition agreement = true;
  for (const Member &member : members)
    agreement = both(agreement, eq(getSize(member), getSize(members[member.leader])));
  return agreement;
}

} // namespace tensorc
