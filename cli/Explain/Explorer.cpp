#include "cli/Explain/Explorer.h"

#include "cli/Explain/ArenaPlan.h"
#include "cli/Explain/KernelGraph.h"
#include "cli/Explain/Locations.h"
#include "cli/Text.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace tensorc;
namespace json = llvm::json;

static constexpr char page[] =
#include "cli/Explain/explorer.html.inc"
    ;
static constexpr char script[] =
#include "cli/Explain/explorer.js.inc"
    ;

void Explorer::addNode(Location origin, StringRef name, StringRef kind) {
  if (nodeIndices.try_emplace(origin, nodes.size()).second)
    nodes.push_back(json::Object{{"name", toJson(name)}, {"kind", toJson(kind)}});
}

size_t Explorer::getGroup(Location loc) {
  auto [entry, isNew] = groupIndices.try_emplace(loc, groups.size());
  if (!isNew)
    return entry->second;
  json::Array members;
  for (Location origin : getOrigins(loc)) {
    if (auto node = dyn_cast<NameLoc>(origin))
      addNode(node, node.getName(), getNodeKind(node));
    if (nodeIndices.contains(origin))
      members.push_back(nodeIndices.at(origin));
  }
  groups.push_back(std::move(members));
  return groups.size() - 1;
}

void Explorer::addStage(StringRef name, StringRef fileName, ModuleOp module,
                        const Listing &listing) {
  // Nodes are listed in the order of their work. Where MLIR names none, its own ops stand in.
  if (stages.empty()) {
    module.walk([&](Operation *op) {
      if (op->hasTrait<OpTrait::ConstantLike>() ||
          llvm::none_of(op->getResultTypes(), llvm::IsaPred<ShapedType>))
        return;
      if (auto position = dyn_cast<FileLineColLoc>(op->getLoc()))
        addNode(position, "line " + std::to_string(position.getLine()),
                op->getName().getStringRef());
      getGroup(op->getLoc());
    });
  }

  json::Array lines;
  json::Array lineGroups;
  json::Object functions;
  for (const Listing::Line &line : listing.getLines()) {
    auto function = dyn_cast_or_null<FunctionOpInterface>(line.op);
    if (function) {
      json::Value &span = functions[toUtf8(function.getName())];
      span = json::Array{line.isFirst ? lines.size() : span.getAsArray()->front(), lines.size()};
    }
    lines.push_back(
        toJson(line.note.empty() ? line.text.str() : line.text.str() + "  // " + line.note));
    lineGroups.push_back(
        getGroup(line.op ? line.op->getLoc() : UnknownLoc::get(module.getContext())));
  }
  stages.push_back(json::Object{{"name", name.str()},
                                {"file", fileName.str()},
                                {"lines", std::move(lines)},
                                {"groups", std::move(lineGroups)},
                                {"functions", std::move(functions)}});
  if (name == "fuse")
    addKernels(module);
  if (name == "bufferize")
    addArena(module);
}

void Explorer::addKernels(ModuleOp module) {
  constexpr StringLiteral kinds[] = {"input", "kernel", "output"};
  for (const Vertex &vertex : getKernelGraph(module))
    kernels.push_back(json::Object{{"kind", kinds[static_cast<int>(vertex.kind)]},
                                   {"name", toJson(vertex.name)},
                                   {"group", getGroup(vertex.loc)},
                                   {"shape", toJson(vertex.shape)},
                                   {"sources", vertex.sources}});
}

void Explorer::addArena(ModuleOp module) {
  ArenaPlan plan = getArenaPlan(module);
  json::Array buffers;
  for (const ArenaPlan::Buffer &buffer : plan.buffers)
    buffers.push_back(json::Object{{"group", getGroup(buffer.loc)},
                                   {"label", buffer.shape + ", " + formatBytes(buffer.bytes)},
                                   {"offset", buffer.offset},
                                   {"bytes", buffer.bytes},
                                   {"first", buffer.firstStep},
                                   {"last", buffer.lastStep}});
  int64_t unshared = 0;
  for (const ArenaPlan::Buffer &buffer : plan.buffers)
    unshared += buffer.bytes;
  std::string summary = formatv("{0} hold {1} that would take {2} apart", formatBytes(plan.bytes),
                                formatPlural(plan.buffers.size(), "buffer"), formatBytes(unshared));
  if (!plan.sizes.empty())
    summary += ", at " + formatSizes(plan.sizes);
  arena = json::Object{{"summary", toJson(summary)},
                       {"bytes", plan.bytes},
                       {"steps", plan.stepCount},
                       {"buffers", std::move(buffers)}};
}

void Explorer::addRemark(const Remark &remark) {
  remarks.push_back(json::Object{{"group", getGroup(remark.loc)},
                                 {"missed", remark.isMissed},
                                 {"pass", remark.pass},
                                 {"text", toJson(remark.text)}});
}

void Explorer::print(raw_ostream &os) const {
  json::Value whole = json::Object{{"model", toJson(modelPath)},
                                   {"nodes", json::Array(nodes)},
                                   {"groups", json::Array(groups)},
                                   {"stages", json::Array(stages)},
                                   {"remarks", json::Array(remarks)},
                                   {"kernels", json::Array(kernels)},
                                   {"arena", arena}};
  std::string data = formatv("{0}", whole);
  auto [head, rest] = StringRef(page).split("@DATA@");
  auto [middle, tail] = rest.split("@SCRIPT@");
  os << head;
  // Only `</` and `<!` can end or upset a script element.
  for (auto [index, c] : llvm::enumerate(data)) {
    if (c == '<' && (data[index + 1] == '/' || data[index + 1] == '!'))
      os << "\\u003c";
    else
      os << c;
  }
  os << middle << script << tail;
}
