#include "cli/Driver/Locations.h"

#include "cli/Console.h"
#include "llvm/ADT/SetVector.h"

using namespace tensorc;

static void collectNodes(Location loc, llvm::SetVector<NameLoc> &nodes) {
  if (auto node = dyn_cast<NameLoc>(loc)) {
    nodes.insert(node);
  } else if (auto fused = dyn_cast<FusedLoc>(loc)) {
    for (Location part : fused.getLocations())
      collectNodes(part, nodes);
  } else if (auto call = dyn_cast<CallSiteLoc>(loc)) {
    collectNodes(call.getCallee(), nodes);
  }
}

SmallVector<NameLoc> tensorc::getNodes(Location loc) {
  llvm::SetVector<NameLoc> nodes;
  collectNodes(loc, nodes);
  return nodes.takeVector();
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
