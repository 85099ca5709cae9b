// Exporters agree on the names of a decoder's inputs, and on nothing else, so these rewrites go by
// name. They come before the import, which then knows how long each mask is, and that no sequence
// is padded.

#include "frontends/Onnx/Decoder.h"

#include "frontends/Onnx/GraphWriter.h"
#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/StringSet.h"

using namespace tensorc;
using onnx::GraphProto;
using onnx::NodeProto;
using onnx::ValueInfoProto;
using Ports = google::protobuf::RepeatedPtrField<ValueInfoProto>;

static constexpr StringLiteral branchInput = "use_cache_branch";

static ValueInfoProto *findPort(Ports &ports, ArrayRef<StringRef> names) {
  auto found = llvm::find_if(
      ports, [&](const ValueInfoProto &port) { return llvm::is_contained(names, port.name()); });
  return found == ports.end() ? nullptr : &*found;
}

static auto &getAxes(ValueInfoProto &port) {
  return *port.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim();
}

static llvm::Error requireOpset(const onnx::ModelProto &model, StringRef flag) {
  constexpr int64_t oldest = 11;
  for (const onnx::OperatorSetIdProto &opset : model.opset_import())
    if (llvm::is_contained({"", "ai.onnx"}, opset.domain()) && opset.version() < oldest)
      return llvm::createStringError(flag + " needs opset " + Twine(oldest) +
                                     " or later, but the model has " + Twine(opset.version()));
  return llvm::Error::success();
}

/// `past_key_values.0.key` goes with `present.0.key` or `present_key_values.0.key`.
static ValueInfoProto *findPresent(GraphProto &graph, StringRef past) {
  for (StringRef word : {"past_key_values", "past"}) {
    auto [before, after] = past.split(word);
    if (ValueInfoProto *present =
            findPort(*graph.mutable_output(), StringRef((before + "present" + after).str()));
        present && past.contains(word))
      return present;
  }
  return nullptr;
}

static GraphProto &getBranch(NodeProto &node, StringRef name) {
  return *llvm::find_if(*node.mutable_attribute(), [&](const onnx::AttributeProto &attribute) {
            return attribute.name() == name;
          })->mutable_g();
}

namespace {
struct Cache {
  StatePair names;
  /// The axis of the tokens, and what it is called.
  int64_t axis;
  std::string length;
};

class StateRewriter {
public:
  StateRewriter(GraphProto &graph, ValueInfoProto &tokens)
      : graph(graph), writer(graph, "stateful"), tokens(tokens) {}

  llvm::Error findCaches();
  void keepCrossAttention();
  void dropPadding();
  void computeCountingInputs();
  std::vector<StatePair> pairs;

private:
  bool isPassedOn(NodeProto &branches, const Cache &cache);
  void keep(NodeProto &branches, NodeProto &first, const Cache &cache);
  /// Computes an input of this rank, if the model has one of these names, and removes it.
  void supply(ArrayRef<StringRef> names, int rank, function_ref<std::string()> compute);
  std::string countSeenTokens(const std::string &cached, const std::string &fresh);

  GraphProto &graph;
  GraphWriter writer;
  ValueInfoProto tokens;
  /// Those that grow with each token.
  std::vector<Cache> caches;
};
} // namespace

llvm::Error StateRewriter::findCaches() {
  StringRef batch = getAxes(tokens)[0].dim_param();
  for (ValueInfoProto &input : *graph.mutable_input()) {
    ValueInfoProto *present = findPresent(graph, input.name());
    if (!present)
      continue;
    pairs.push_back({input.name(), present->name()});
    auto &axes = getAxes(input);
    auto growing = std::find_if(axes.begin() + !axes.empty(), axes.end(), [&](const auto &axis) {
      return axis.dim_value() <= 0 && (batch.empty() || axis.dim_param() != batch);
    });
    // A state of a fixed size, such as a convolution's, counts no tokens.
    if (growing != axes.end())
      caches.push_back({pairs.back(), growing - axes.begin(), growing->dim_param()});
  }
  if (pairs.empty())
    return llvm::createStringError(
        "--stateful needs inputs and outputs that pair up by name, as "
        "'past_key_values.0.key' and 'present.0.key' do, but the model has none");
  return llvm::Error::success();
}

/// Whether later steps leave the cache as it is. Their branch then gives a placeholder for it.
bool StateRewriter::isPassedOn(NodeProto &branches, const Cache &cache) {
  auto position = llvm::find(branches.output(), cache.names.output) - branches.output().begin();
  GraphProto &later = getBranch(branches, "then_branch");
  if (position >= later.output_size() ||
      position >= getBranch(branches, "else_branch").output_size())
    return false;
  NodeProto *producer = findProducer(later, later.output(int(position)).name());
  return producer && llvm::is_contained({"Constant", "Identity"}, producer->op_type());
}

/// Makes the cache grow by what the If `first` gives: all of it on the first step, and then
/// nothing. Both of the decoder's `branches` read the result.
void StateRewriter::keep(NodeProto &branches, NodeProto &first, const Cache &cache) {
  const auto &[past, present] = cache.names;
  int position = int(llvm::find(branches.output(), present) - branches.output().begin());
  std::string kept = present + "/kept", added = present + "/added";
  GraphProto &start = getBranch(branches, "else_branch");
  std::string computed = start.output(position).name();
  *getBranch(first, "else_branch").add_output() = start.output(position);
  first.add_output(added);
  GraphProto &none = getBranch(first, "then_branch");
  none.add_output()->set_name(GraphWriter(none, added).addSlice(past, cache.axis, 0, 0));

  redirectReads(getBranch(branches, "then_branch"), past, kept);
  redirectReads(start, computed, kept);
  branches.mutable_output()->DeleteSubrange(position, 1);
  for (onnx::AttributeProto &branch : *branches.mutable_attribute())
    branch.mutable_g()->mutable_output()->DeleteSubrange(position, 1);
  // The batch is that of the tokens. Left open, attention would need a copy to broadcast it.
  std::string others = writer.addSlice(writer.add("Shape", added), 0, 1, INT64_MAX);
  std::string shape =
      writer.add("Concat", {writer.addSize(tokens.name(), 0), others}, {{"axis", 0}});
  writer.add("Concat", {past, writer.add("Reshape", {added, shape})}, {{"axis", cache.axis}}, kept);
  writer.add("Identity", kept, {}, present);
  // It starts empty, so it is not as long as the encoder's output.
  getAxes(*findPort(*graph.mutable_input(), StringRef(past)))[int(cache.axis)].set_dim_param(
      "past_" + cache.length);
}

/// A merged decoder computes the keys and values of the encoder's output on its first step alone.
void StateRewriter::keepCrossAttention() {
  NodeProto *branches = caches.empty() ? nullptr : findProducer(graph, caches.front().names.output);
  auto hasBranch = [&](StringRef name) {
    return llvm::any_of(branches->attribute(),
                        [&](const onnx::AttributeProto &one) { return one.name() == name; });
  };
  if (!branches || branches->op_type() != "If" ||
      !llvm::is_contained(branches->input(), branchInput) || branches->attribute_size() != 2 ||
      !hasBranch("then_branch") || !hasBranch("else_branch"))
    return;
  NodeProto first = *branches;
  first.clear_output();
  first.set_name(first.name() + "/cross_attention");
  getBranch(first, "then_branch").Clear();
  getBranch(first, "else_branch").clear_output();
  llvm::erase_if(caches, [&](const Cache &cache) {
    bool isKept = isPassedOn(*branches, cache);
    if (isKept)
      keep(*branches, first, cache);
    return isKept;
  });
  if (first.output_size() != 0)
    *graph.add_node() = std::move(first);
}

/// Without the input that gives each sequence a length of its own, attention appends to its cache.
void StateRewriter::dropPadding() {
  constexpr int lengthsInput = 5;
  if (!findPort(*graph.mutable_input(), StringRef("attention_mask")))
    return;
  for (NodeProto &node : *graph.mutable_node())
    if (node.op_type() == "GroupQueryAttention" && node.input_size() > lengthsInput)
      node.set_input(lengthsInput, "");
}

void StateRewriter::supply(ArrayRef<StringRef> names, int rank,
                           function_ref<std::string()> compute) {
  Ports &inputs = *graph.mutable_input();
  ValueInfoProto *input = findPort(inputs, names);
  if (!input || (rank >= 0 && getAxes(*input).size() != rank))
    return;
  std::string name = input->name();
  int64_t type = input->type().tensor_type().elem_type();
  inputs.erase(
      llvm::find_if(inputs, [&](const ValueInfoProto &one) { return one.name() == name; }));
  writer.add("Cast", compute(), {{"to", type}}, name);
}

/// A cache that slides has forgotten tokens, so then they are counted in a state of their own.
std::string StateRewriter::countSeenTokens(const std::string &cached, const std::string &fresh) {
  if (llvm::all_of(caches,
                   [&](const Cache &cache) {
                     NodeProto *producer = findProducer(graph, cache.names.output);
                     return producer &&
                            (llvm::is_contained({"Concat", "If"}, producer->op_type()) ||
                             StringRef(producer->op_type()).ends_with("Attention"));
                   }) &&
      !caches.empty())
    return cached;
  StatePair count = {"past_token_count", "present_token_count"};
  if (!findPort(*graph.mutable_input(), StringRef(count.input))) {
    ValueInfoProto &input = *graph.add_input();
    input.set_name(count.input);
    input.mutable_type()->mutable_tensor_type()->set_elem_type(onnx::TensorProto::INT64);
    getAxes(input).Add()->set_dim_value(1);
    graph.add_output()->set_name(writer.add("Add", {count.input, fresh}, {}, count.output));
    pairs.push_back(count);
  }
  return count.input;
}

void StateRewriter::computeCountingInputs() {
  std::string batch = writer.addSize(tokens.name(), 0), fresh = writer.addSize(tokens.name(), 1);
  std::string cached = writer.addList(0);
  llvm::StringSet<> lengths;
  for (const Cache &cache : caches) {
    if (!lengths.insert(cache.length).second)
      continue;
    std::string own = writer.addSize(cache.names.input, cache.axis);
    cached = lengths.size() == 1
                 ? own
                 : writer.add("Where", {writer.add("Less", {cached, own}), own, cached});
  }
  auto spread = [&](const std::string &row, const std::string &length) {
    return writer.add("Expand", {row, writer.add("Concat", {batch, length}, {{"axis", 0}})});
  };
  auto getPositions = [&] {
    std::string count = writer.add("Gather", {fresh, writer.addScalar(0)});
    std::string steps = writer.add("Range", {writer.addScalar(0), count, writer.addScalar(1)});
    return writer.add("Add", {steps, countSeenTokens(cached, fresh)});
  };
  supply({"attention_mask", "decoder_attention_mask"}, 2, [&] {
    return spread(
        writer.addList(1),
        writer.add("Add", {caches.empty() ? countSeenTokens(cached, fresh) : cached, fresh}));
  });
  supply(StringRef("position_ids"), 2, [&] { return spread(getPositions(), fresh); });
  supply(StringRef("cache_position"), 1, getPositions);
  supply(branchInput, -1, [&] { return writer.add("Greater", {cached, writer.addList(0)}); });
}

llvm::Expected<std::vector<StatePair>> tensorc::makeStateful(onnx::ModelProto &model) {
  if (llvm::Error error = requireOpset(model, "--stateful"))
    return error;
  GraphProto &graph = *model.mutable_graph();
  ValueInfoProto *tokens =
      findPort(*graph.mutable_input(), {"input_ids", "decoder_input_ids", "inputs_embeds"});
  if (!tokens && graph.input_size() != 0)
    tokens = graph.mutable_input(0);
  if (!tokens || getAxes(*tokens).size() < 2)
    return llvm::createStringError(
        "--stateful needs an input of tokens, whose first axes are the batch and the sequence");
  StateRewriter rewriter(graph, *tokens);
  if (llvm::Error error = rewriter.findCaches())
    return error;
  rewriter.keepCrossAttention();
  rewriter.dropPadding();
  rewriter.computeCountingInputs();
  return std::move(rewriter.pairs);
}

LogicalResult tensorc::declareStates(ModuleOp module, ArrayRef<StatePair> pairs) {
  FailureOr<Signature> signature = Signature::read(module);
  if (failed(signature))
    return failure();
  auto findIndex = [](ArrayRef<Port> ports, StringRef name) {
    return llvm::find_if(ports, [&](const Port &port) { return port.name == name; }) -
           ports.begin();
  };
  for (const StatePair &pair : pairs) {
    State state{pair.input, findIndex(signature->inputs, pair.input),
                findIndex(signature->outputs, pair.output)};
    if (state.input == std::ssize(signature->inputs) ||
        state.output == std::ssize(signature->outputs))
      return emitError(module.getLoc())
             << "--stateful needs both '" << pair.input << "' and '" << pair.output << "'";
    Port &past = signature->inputs[state.input];
    const Port &present = signature->outputs[state.output];
    if (past.elementType != present.elementType || past.axes.size() != present.axes.size())
      return emitError(module.getLoc()) << "'" << pair.output << "' cannot be the next value of '"
                                        << pair.input << "': their types or ranks differ";
    // A state starts with the least size of each axis, and the import may have found what that must
    // be.
    for (auto [before, after] : llvm::zip(past.axes, present.axes))
      if (ShapedType::isDynamic(before.size) && ShapedType::isStatic(after.size))
        before.min = before.max = after.size;
    signature->states.push_back(state);
  }
  signature->write(module);
  return success();
}

llvm::Error tensorc::keepLastLogits(onnx::ModelProto &model) {
  if (llvm::Error error = requireOpset(model, "--last-logits"))
    return error;
  GraphProto &graph = *model.mutable_graph();
  ValueInfoProto *logits = findPort(*graph.mutable_output(), StringRef("logits"));
  NodeProto *producer = logits ? findProducer(graph, logits->name()) : nullptr;
  if (!producer)
    return llvm::createStringError("--last-logits needs an output called 'logits'");
  // The builder of onnxruntime-genai can have cut them already, to [batch, vocabulary].
  if (logits->type().tensor_type().shape().dim_size() == 2)
    return llvm::Error::success();
  auto cut = [](GraphProto &owner, ValueInfoProto &output) {
    std::string all = output.name() + "/all";
    NodeProto *node = findProducer(owner, output.name());
    if (!node)
      return;
    renameResult(*node, output.name(), all);
    redirectReads(owner, output.name(), all);
    GraphWriter(owner, all).addSlice(all, 1, -1, INT64_MAX, output.name());
    output.clear_type();
  };
  // Inside the branches of a merged decoder, the slice stands next to the product.
  if (producer->op_type() == "If") {
    int position = int(llvm::find(producer->output(), logits->name()) - producer->output().begin());
    for (onnx::AttributeProto &branch : *producer->mutable_attribute())
      if (branch.g().output_size() > position)
        cut(*branch.mutable_g(), *branch.mutable_g()->mutable_output(position));
    logits->clear_type();
  } else {
    cut(graph, *logits);
  }
  return llvm::Error::success();
}
