// The compiler is the only judge of what it supports, and ONNX Runtime cannot take back a node that
// was claimed. So the whole graph is compiled first. If that is refused, the nodes that the message
// names are left out, and the pieces around them are tried in turn.
#include "provider/Partition.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringSet.h"

#include <map>

using namespace tensorc::provider;
using Nodes = std::vector<Ort::ConstNode>;
using NodeIds = llvm::DenseSet<size_t>;

/// With those that its bodies read.
static std::vector<Ort::ConstValueInfo> listInputs(Ort::ConstNode node) {
  std::vector<Ort::ConstValueInfo> inputs = node.GetInputs(), implicit = node.GetImplicitInputs();
  std::ranges::sort(implicit, {}, &Ort::ConstValueInfo::GetName);
  llvm::append_range(inputs, implicit);
  std::erase_if(inputs, [](Ort::ConstValueInfo input) { return !input; });
  return inputs;
}

static std::optional<size_t> findProducer(Ort::ConstValueInfo value) {
  if (value.IsConstantInitializer() || value.IsRequiredGraphInput() || value.IsOptionalGraphInput())
    return std::nullopt;
  Ort::ConstNode node = value.GetProducerNode().node;
  return node ? std::optional(node.GetId()) : std::nullopt;
}

static bool isProducedIn(Ort::ConstValueInfo value, const NodeIds &ids) {
  std::optional<size_t> producer = findProducer(value);
  return producer && ids.contains(*producer);
}

static NodeIds collectIds(const Nodes &nodes) {
  return {llvm::from_range, llvm::map_range(nodes, std::mem_fn(&Ort::ConstNode::GetId))};
}

static Piece makePiece(Nodes nodes) {
  Piece piece;
  NodeIds ids = collectIds(nodes);
  llvm::StringSet<> seen;
  auto isOutside = [&](const auto &use) { return !ids.contains(use.node.GetId()); };
  for (Ort::ConstNode node : nodes) {
    for (Ort::ConstValueInfo input : listInputs(node))
      if (!isProducedIn(input, ids) && seen.insert(input.GetName()).second)
        (input.IsConstantInitializer() ? piece.constants : piece.inputs).push_back(input);
    for (Ort::ConstValueInfo output : node.GetOutputs())
      if (output && (output.IsGraphOutput() || llvm::any_of(output.GetConsumers(), isOutside)))
        piece.outputs.push_back(output);
  }
  piece.nodes = std::move(nodes);
  return piece;
}

/// Whether a tensor of this type is laid out alike on both sides. ONNX Runtime packs narrow types.
static bool canCross(ONNXTensorElementDataType type) {
  return tensorc_type_size(type) > 0 && static_cast<tensorc_type>(type) <= TENSORC_F8E5M2FNUZ;
}

static bool canEnter(Ort::ConstValueInfo value) {
  Declaration declared = Declaration::read(value);
  return canCross(declared.type) && declared.isRanked && declared.sizes.size() <= TENSORC_MAX_RANK;
}

/// The nodes that would take from ONNX Runtime, or give to it, a value that cannot cross.
static NodeIds findStranded(const Piece &piece) {
  NodeIds stranded, kept = collectIds(piece.nodes);
  for (Ort::ConstValueInfo output : piece.outputs)
    if (!canCross(Declaration::read(output).type))
      stranded.insert(*findProducer(output));
  for (Ort::ConstNode node : piece.nodes) {
    if (llvm::any_of(listInputs(node), [&](Ort::ConstValueInfo input) {
          return !input.IsConstantInitializer() && !isProducedIn(input, kept) && !canEnter(input);
        }))
      stranded.insert(node.GetId());
    if (stranded.contains(node.GetId()))
      kept.erase(node.GetId());
  }
  return stranded;
}

/// Groups the other nodes by the most `omitted` nodes on any path to them. No path leaves a group
/// and returns, as the count never falls along one.
static std::vector<Nodes> splitAround(const Nodes &nodes, const NodeIds &omitted) {
  llvm::DenseMap<size_t, size_t> depths;
  NodeIds constant;
  for (Ort::ConstNode node : nodes) {
    size_t depth = 0;
    bool isConstant = !omitted.contains(node.GetId());
    for (Ort::ConstValueInfo input : listInputs(node)) {
      isConstant &= input.IsConstantInitializer() || isProducedIn(input, constant);
      if (std::optional<size_t> producer = findProducer(input); producer && depths.count(*producer))
        depth = std::max(depth, depths[*producer] + omitted.count(*producer));
    }
    depths[node.GetId()] = depth;
    if (isConstant)
      constant.insert(node.GetId());
  }

  // Work on weights, such as dequantising them, joins its first reader, so that it can be folded.
  for (Ort::ConstNode node : llvm::reverse(nodes)) {
    if (!constant.contains(node.GetId()))
      continue;
    size_t first = SIZE_MAX;
    for (Ort::ConstValueInfo output : node.GetOutputs())
      if (output)
        for (const auto &use : output.GetConsumers())
          first = std::min(first, depths.lookup_or(use.node.GetId(), SIZE_MAX));
    if (first != SIZE_MAX)
      depths[node.GetId()] = first;
  }

  std::map<size_t, Nodes> groups;
  for (Ort::ConstNode node : nodes)
    if (!omitted.contains(node.GetId()))
      groups[depths[node.GetId()]].push_back(node);
  return {llvm::make_second_range(groups).begin(), llvm::make_second_range(groups).end()};
}

/// The nodes that a refusal names, or all if it names none. For "in node 'x' and 3 more", that is
/// also every node of the same operator.
static NodeIds findBlamed(llvm::StringRef message, const Piece &piece, const Source &source) {
  NodeIds named, repeated;
  for (const auto &[name, owner] : source.owners) {
    std::string mention = "node '" + name + "'";
    if (message.contains(mention))
      named.insert(owner);
    if (message.contains(mention + " and "))
      repeated.insert(owner);
  }
  auto getOperator = [](Ort::ConstNode node) {
    return node.GetDomain() + "." + node.GetOperatorType();
  };
  llvm::StringSet<> operators;
  for (Ort::ConstNode node : piece.nodes)
    if (repeated.contains(node.GetId()) && node.GetSubgraphs().empty())
      operators.insert(getOperator(node));
  for (Ort::ConstNode node : piece.nodes)
    if (operators.contains(getOperator(node)))
      named.insert(node.GetId());
  return named.empty() ? collectIds(piece.nodes) : named;
}

/// Whether the node is, or holds, a custom operator or a call of one of the model's functions. Such
/// a node needs no explanation: ONNX Runtime offers the graph again when it has inlined the calls.
static bool isProgramsOwn(Ort::ConstNode node) {
  std::string domain = node.GetDomain();
  auto startsDomain = [&](const char *start) { return domain.starts_with(start); };
  if (!domain.empty() &&
      llvm::none_of(std::array{"ai.onnx", "com.microsoft", "tensorc."}, startsDomain))
    return true;
  return llvm::any_of(node.GetSubgraphs(), [](const Ort::AttrNameSubgraph &body) {
    return llvm::any_of(body.sub_graph.GetNodes(), isProgramsOwn);
  });
}

static std::string describe(const Nodes &nodes, const NodeIds &ids) {
  Ort::ConstNode first =
      *llvm::find_if(nodes, [&](Ort::ConstNode node) { return ids.contains(node.GetId()); });
  return "ONNX Runtime keeps " + first.GetOperatorType() +
         (first.GetName().empty() ? "" : " '" + first.GetName() + "'") +
         (ids.size() > 1 ? " and " + std::to_string(ids.size() - 1) + " more" : "");
}

std::vector<CompiledPiece>
tensorc::provider::partition(Ort::ConstGraph graph, const Options &options,
                             const std::function<void(const std::string &)> &explain) {
  Nodes all = graph.GetNodes();
  NodeIds taken;
  for (Ort::ConstNode node : all)
    if (!node.GetEpName().empty() || isProgramsOwn(node))
      taken.insert(node.GetId());

  std::vector<CompiledPiece> compiled;
  std::vector<Nodes> pending = splitAround(all, taken);
  while (!pending.empty()) {
    Piece piece = makePiece(std::move(pending.back()));
    pending.pop_back();
    if (piece.outputs.empty())
      continue;
    NodeIds omitted = findStranded(piece);
    std::string reason = "a value to hand over is not a tensor of whole bytes and known rank";
    if (omitted.empty()) {
      Source source(graph, piece);
      try {
        Library library = compile(source, options);
        compiled.push_back({std::move(piece), std::move(source), std::move(library)});
        continue;
      } catch (const Refusal &refusal) {
        reason = refusal.what();
        omitted = findBlamed(reason, piece, source);
      }
    }
    explain(describe(piece.nodes, omitted) + ": " + reason);
    llvm::append_range(pending, splitAround(piece.nodes, omitted));
  }
  return compiled;
}
