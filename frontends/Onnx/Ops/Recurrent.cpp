// RNN, GRU and LSTM.

#include "frontends/Builder/Layers/Recurrent.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"
#include "frontends/Onnx/Ops/Families.h"

namespace tensorc {
namespace {
enum Input : uint8_t {
  X,
  Weights,
  HiddenWeights,
  Biases,
  Lengths,
  InitialHidden,
  InitialCell,
  Peepholes,
  WeightScales,
  WeightZeroPoints,
  HiddenScales,
  HiddenZeroPoints
};
} // namespace

/// The activations of each direction in turn.
static SmallVector<GateFunction> readGateFunctions(Node &node, Builder &b, CellKind kind,
                                                   int64_t directions) {
  SmallVector<StringRef> defaults = {"Sigmoid", "Tanh", "Tanh"};
  defaults.resize(kind == CellKind::Lstm ? 3 : 2);
  if (kind == CellKind::Plain)
    defaults = {"Tanh"};
  size_t count = defaults.size() * directions;
  SmallVector<StringRef> names = node.strings("activations");
  if (names.empty())
    while (names.size() < count)
      llvm::append_range(names, defaults);
  b.require(names.size() >= count, "needs {0} activations, but has {1}", {count, names.size()});

  SmallVector<double> alphas = node.reals("activation_alpha");
  SmallVector<double> betas = node.reals("activation_beta");
  ArrayRef<double> alphasLeft = alphas;
  ArrayRef<double> betasLeft = betas;
  SmallVector<GateFunction> functions;
  for (StringRef name : ArrayRef(names).take_front(count))
    functions.push_back(findActivation(b, name, alphasLeft, betasLeft));
  return functions;
}

/// One direction's part of an input of `rank`, which has the directions on `axis`.
static std::optional<Tensor> readDirection(Node &node, Builder &b, Input input, int64_t rank,
                                           int64_t axis, int64_t direction, int64_t directions) {
  if (!node.hasInput(input))
    return std::nullopt;
  const Tensor &all = node.input(input);
  b.require(eq(all.getRank(), rank), "input {0} has rank {1}, but must have rank {2}",
            {static_cast<int>(input), all.getRank(), rank});
  if (!b.hasFailed())
    b.requireEqual(all.shape[axis], directions, "the given and needed numbers of directions");
  return b.hasFailed() ? all : extractRow(b, all, axis, direction);
}

/// A direction's scale and zero point: one of each, or one for each row of the weights.
static Quantization readWeightQuantization(Node &node, Builder &b, Input scales, int64_t direction,
                                           int64_t directions) {
  auto read = [&](Input input) {
    int64_t rank = node.input(input).getRank() == 2 ? 2 : 1;
    return *readDirection(node, b, input, rank, 0, direction, directions);
  };
  return {read(scales), read(Input(scales + 1))};
}

template <CellKind kind>
static FailureOr<Tensors> importRecurrent(Node &node, Builder &b) {
  node.ignore("hidden_size"); // The weights give it.
  node.ignore("output_sequence");
  auto reversals = node.choice<SmallVector<bool>>(
      "direction", {{"forward", {false}}, {"reverse", {true}}, {"bidirectional", {false, true}}});
  auto directions = static_cast<int64_t>(reversals.size());
  SmallVector<GateFunction> functions = readGateFunctions(node, b, kind, directions);
  size_t perDirection = functions.size() / directions;
  bool batchFirst = node.flag("layout", false);
  Tensor x = node.input(X);
  if (batchFirst && x.getRank() == 3)
    x = moveAxis(b, x, 0, 1);

  std::array<Tensors, 3> parts;
  for (int64_t direction : llvm::seq(directions)) {
    auto read = [&](Input input, int64_t rank, int64_t axis = 0) {
      return readDirection(node, b, input, rank, axis, direction, directions);
    };
    RecurrentOptions options{.kind = kind,
                             .inputWeights = *read(Weights, 3),
                             .hiddenWeights = *read(HiddenWeights, 3),
                             .peepholes = read(Peepholes, 2),
                             .initialHidden = read(InitialHidden, 3, batchFirst),
                             .initialCell = read(InitialCell, 3, batchFirst),
                             .lengths = node.optionalInput(Lengths),
                             .activations = SmallVector<GateFunction, 3>(
                                 ArrayRef(functions).slice(direction * perDirection, perDirection)),
                             .clip =
                                 node.has("clip") ? std::optional(node.real("clip")) : std::nullopt,
                             .reverse = reversals[direction],
                             .linearBeforeReset = node.flag("linear_before_reset", false),
                             .coupleGates = node.flag("input_forget", false),
                             .wantsSequence = node.hasOutput(0)};
    std::optional<Tensor> biases = read(Biases, 2);
    if (node.hasInput(WeightScales) && !b.hasFailed()) {
      options.inputWeights = transpose(b, options.inputWeights, {1, 0});
      options.hiddenWeights = transpose(b, options.hiddenWeights, {1, 0});
      options.inputQuantization =
          readWeightQuantization(node, b, WeightScales, direction, directions);
      options.hiddenQuantization =
          readWeightQuantization(node, b, HiddenScales, direction, directions);
    }
    if (b.hasFailed())
      return failure();
    if (biases) {
      Dim half = floorDiv(biases->shape[0], 2);
      options.inputBias = narrow(b, *biases, 0, 0, half);
      options.hiddenBias = narrow(b, *biases, 0, half, biases->shape[0] - half);
    }
    FailureOr<RecurrentResult> result = recurrent(b, x, options);
    if (failed(result))
      return failure();
    parts[0].push_back(result->sequence);
    parts[1].push_back(result->hidden);
    parts[2].push_back(result->cell);
  }

  Tensors outputs(node.getOutputCount());
  for (auto [i, output] : llvm::enumerate(outputs)) {
    if (!node.hasOutput(i))
      continue;
    int64_t axis = i == 0 ? 1 : 0;
    FailureOr<Tensor> stacked = stack(b, parts[i], axis);
    if (failed(stacked))
      return failure();
    output = batchFirst ? moveAxis(b, *stacked, axis + 1, 0) : *stacked;
  }
  return outputs;
}

static FailureOr<Tensors> importDynamicQuantizeLstm(Node &node, Builder &b) {
  if (!llvm::all_of(llvm::seq_inclusive<size_t>(WeightScales, HiddenZeroPoints),
                    [&](size_t index) { return node.hasInput(index); }) ||
      node.getOutputCount() > 3)
    return b.error("needs a scale and a zero point for both weights, and gives three outputs");
  return importRecurrent<CellKind::Lstm>(node, b);
}

void addRecurrentOps(OpTable &ops) {
  ops.add("DynamicQuantizeLSTM", microsoftOp(3, "T3 q3 q3 T2 i1 T3 T3 T2 T q T q"),
          importDynamicQuantizeLstm);
  ops.add("RNN", {}, importRecurrent<CellKind::Plain>);
  ops.add("GRU", {}, importRecurrent<CellKind::Gru>);
  ops.add("LSTM", {}, importRecurrent<CellKind::Lstm>);
}

} // namespace tensorc
