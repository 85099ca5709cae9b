#include "frontends/Builder/Layers/Recurrent.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"
#include "frontends/Builder/Math/Elementwise.h"
#include "frontends/OpenVino/OpTable.h"
#include "frontends/OpenVino/Spelling.h"

namespace tensorc::openvino {

namespace {

/// The operands of one direction, or of a single cell.
struct CellOperands {
  /// The hidden state, and then an LSTM's cell state.
  Tensors states;
  Tensor inputWeights;
  Tensor hiddenWeights;
  std::optional<Tensor> bias;
};

} // namespace

static size_t countStates(CellKind kind) { return kind == CellKind::Lstm ? 2 : 1; }

static LogicalResult readActivations(Layer &layer, Builder &b, RecurrentOptions &options) {
  std::array<StringRef, 3> defaults = {"tanh", "sigmoid,tanh", "sigmoid,tanh,tanh"};
  auto count = static_cast<size_t>(options.kind) + 1;
  for (StringRef name : splitList(layer.string("activations", defaults[count - 1]))) {
    auto function = llvm::StringSwitch<Scalar (*)(const Scalar &)>(name)
                        .CaseLower("relu", relu)
                        .CaseLower("sigmoid", sigmoid)
                        .CaseLower("tanh", tanh)
                        .Default(nullptr);
    if (!function)
      return b.error("the activation '" + name + "' is not supported");
    options.activations.emplace_back(function);
  }
  if (options.activations.size() < count)
    return b.error("it needs " + Twine(count) + " activations");
  options.activations.resize(count);
  return success();
}

/// Cuts axis 0 into `count` equal blocks, and joins those that `order` lists.
static FailureOr<Tensor> pickBlocks(Builder &b, const Tensor &x, int64_t count,
                                    ArrayRef<int64_t> order) {
  if (x.getRank() == 0)
    return b.error("its weights and biases cannot be scalars");
  FailureOr<Tensors> blocks = split(b, x, 0, Shape(count, floorDiv(x.shape[0], count)));
  if (failed(blocks))
    return failure();
  return concat(b, llvm::map_to_vector(order, [&](int64_t block) { return (*blocks)[block]; }), 0);
}

static FailureOr<RecurrentOptions> readCell(Layer &layer, Builder &b, CellKind kind,
                                            CellOperands operands) {
  RecurrentOptions options{.kind = kind,
                           .inputWeights = operands.inputWeights,
                           .hiddenWeights = operands.hiddenWeights,
                           .inputBias = operands.bias,
                           .initialHidden = operands.states[0]};
  if (double clip = layer.real("clip", 0); clip > 0)
    options.clip = clip;
  if (kind == CellKind::Lstm) {
    options.initialCell = operands.states[1];
    // From forget, input, cell, output.
    auto reorder = [&](Tensor &x) { x = pickBlocks(b, x, 4, {1, 3, 0, 2}).value_or(x); };
    reorder(options.inputWeights);
    reorder(options.hiddenWeights);
    if (options.inputBias)
      reorder(*options.inputBias);
  }
  options.linearBeforeReset = kind == CellKind::Gru && layer.flag("linear_before_reset", false);
  if (options.linearBeforeReset && operands.bias) {
    // A fourth block holds the bias of the state's projection, which the reset gate scales.
    FailureOr<Tensor> inner = pickBlocks(b, *operands.bias, 4, {3});
    if (failed(inner) || inner->getRank() != 1)
      return b.error("the bias has shape " + toString(operands.bias->shape));
    options.inputBias = pickBlocks(b, *operands.bias, 4, {0, 1, 2});
    options.hiddenBias = pad(b, *inner, inner->shape[0] * 2, Dim(0));
  }
  if (failed(readActivations(layer, b, options)) || b.hasFailed())
    return failure();
  return options;
}

/// The inputs are `x`, the states, the lengths, two weights and the bias. States have the direction
/// on axis 1, and weights on axis 0.
static FailureOr<Tensors> importSequence(Layer &layer, Builder &b, CellKind kind) {
  auto directions = layer.choice<SmallVector<bool, 2>>(
      "direction", {{"forward", {false}}, {"reverse", {true}}, {"bidirectional", {false, true}}});
  size_t stateCount = countStates(kind);
  ArrayRef<Tensor> weights = layer.inputs().take_back(3);
  for (const Tensor &operand : layer.inputs().take_front(1 + stateCount))
    if (operand.getRank() != 3)
      return b.error("its input and states must have rank 3, but one has shape " +
                     toString(operand.shape));

  Tensor steps = moveAxis(b, layer.input(0), 1, 0);
  SmallVector<Tensors, 3> outputs(1 + stateCount);
  for (auto [direction, reverse] : llvm::enumerate(directions)) {
    auto pick = [&](const Tensor &x, int64_t axis) {
      b.require(x.getRank() > axis ? eq(x.shape[axis], directions.size()) : false,
                "an input of shape " + toString(x.shape) + " lacks an entry for each direction");
      return b.hasFailed() ? x : extractRow(b, b.simplify(x), axis, direction);
    };
    CellOperands operands{{}, pick(weights[0], 0), pick(weights[1], 0), pick(weights[2], 0)};
    for (const Tensor &state : layer.inputs().slice(1, stateCount))
      operands.states.push_back(pick(state, 1));
    FailureOr<RecurrentOptions> options = readCell(layer, b, kind, operands);
    if (failed(options))
      return failure();
    options->reverse = reverse;
    options->lengths = layer.input(1 + stateCount);
    FailureOr<RecurrentResult> result = recurrent(b, steps, *options);
    if (failed(result))
      return failure();
    Tensors parts{moveAxis(b, result->sequence, 1, 0), result->hidden, result->cell};
    for (auto [output, part] : llvm::zip_first(outputs, parts))
      output.push_back(part);
  }
  return llvm::map_to_vector<2>(outputs,
                                [&](ArrayRef<Tensor> parts) { return *stack(b, parts, 1); });
}

/// The inputs are `x`, the states, two weights and optionally the bias.
static FailureOr<Tensors> importCell(Layer &layer, Builder &b, CellKind kind) {
  size_t stateCount = countStates(kind);
  FailureOr<RecurrentOptions> options =
      readCell(layer, b, kind,
               {Tensors(layer.inputs().slice(1, stateCount)), layer.input(stateCount + 1),
                layer.input(stateCount + 2), layer.optionalInput(stateCount + 3)});
  if (failed(options))
    return failure();
  options->wantsSequence = false;
  FailureOr<RecurrentResult> result =
      recurrent(b, unsqueeze(b, layer.input(0), {Dim(0)}), *options);
  if (failed(result))
    return failure();
  return kind == CellKind::Lstm ? Tensors{result->hidden, result->cell} : Tensors{result->hidden};
}

void addRecurrentOps(OpTable &ops) {
  auto add = [&](StringRef name, const OpSpec &spec, decltype(importCell) *import, CellKind kind) {
    ops.add(name, spec, [=](Layer &layer, Builder &b) { return import(layer, b, kind); });
  };
  add("GRUCell", {3, "FFFF|F"}, importCell, CellKind::Gru);
  add("GRUSequence", {5, "FFiFFF"}, importSequence, CellKind::Gru);
  add("LSTMCell", {4, "FFFFF|F"}, importCell, CellKind::Lstm);
  add("LSTMSequence", {5, "FFFiFFF"}, importSequence, CellKind::Lstm);
  add("RNNCell", {1, "FFFF|F"}, importCell, CellKind::Plain);
  add("RNNSequence", {5, "FFiFFF"}, importSequence, CellKind::Plain);
}

} // namespace tensorc::openvino
