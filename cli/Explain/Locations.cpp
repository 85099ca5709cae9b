#include "cli/Explain/Locations.h"

#include "cli/Console.h"
#include "llvm/ADT/SetVector.h"

using namespace tensorc;

static void collectOrigins(Location loc, llvm::SetVector<Location> &origins) {
  if (auto fused = dyn_cast<FusedLoc>(loc)) {
    for (Location part : fused.getLocations())
      collectOrigins(part, origins);
  } else if (auto call = dyn_cast<CallSiteLoc>(loc)) {
    collectOrigins(call.getCallee(), origins);
  } else if (isa<NameLoc, FileLineColLoc>(loc)) {
    origins.insert(loc);
  }
}

SmallVector<Location> tensorc::getOrigins(Location loc) {
  llvm::SetVector<Location> origins;
  collectOrigins(loc, origins);
  return origins.takeVector();
}

SmallVector<NameLoc> tensorc::getNodes(Location loc) {
  SmallVector<NameLoc> nodes;
  for (Location origin : getOrigins(loc))
    if (auto node = dyn_cast<NameLoc>(origin))
      nodes.push_back(node);
  return nodes;
}

StringRef tensorc::getNodeKind(NameLoc node) {
  auto kind = dyn_cast<NameLoc>(node.getChildLoc());
  return kind ? kind.getName().strref() : StringRef();
}

std::string tensorc::describeNodes(Location loc) {
  constexpr size_t nameLimit = 3;
  SmallVector<NameLoc> nodes = getNodes(loc);
  if (nodes.empty())
    return "";
  std::string text = nodes.size() == 1 ? "node " : "nodes ";
  llvm::raw_string_ostream os(text);
  llvm::interleaveComma(ArrayRef(nodes).take_front(nameLimit), os,
                        [&](NameLoc node) { os << "'" << escapeControls(node.getName()) << "'"; });
  if (nodes.size() > nameLimit)
    os << " and " << nodes.size() - nameLimit << " more";
  if (StringRef kind = getNodeKind(nodes.front()); nodes.size() == 1 && !kind.empty())
    os << " (" << escapeControls(kind) << ")";
  return text;
}
