// RNN, GRU and LSTM.

#include "frontends/Builder/Layers/Recurrent.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"
#include "frontends/Builder/Math/Elementwise.h"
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
  Peepholes
};
} // namespace

/// Each activation that has parameters takes the next ones from `alphas` and `betas`.
static GateFunction readGateFunction(Builder &b, StringRef spelling, ArrayRef<double> &alphas,
                                     ArrayRef<double> &betas) {
  auto take = [](ArrayRef<double> &list, double fallback) {
    return list.empty() ? fallback : list.consume_front();
  };
  std::string name = spelling.lower();
  if (name == "sigmoid")
    return [](const Scalar &x) { return sigmoid(x); };
  if (name == "tanh")
    return [](const Scalar &x) { return tanh(x); };
  if (name == "relu")
    return relu;
  if (name == "softsign")
    return softsign;
  if (name == "softplus")
    return softplus;
  if (name == "leakyrelu")
    return [alpha = take(alphas, 0.01)](const Scalar &x) { return leakyRelu(x, alpha); };
  if (name == "thresholdedrelu")
    return [alpha = take(alphas, 1)](const Scalar &x) { return thresholdedRelu(x, alpha); };
  if (name == "elu")
    return [alpha = take(alphas, 1)](const Scalar &x) { return elu(x, alpha); };
  if (name == "affine")
    return [alpha = take(alphas, 1), beta = take(betas, 0)](const Scalar &x) {
      return x * alpha + beta;
    };
  if (name == "scaledtanh")
    return [alpha = take(alphas, 1), beta = take(betas, 1)](const Scalar &x) {
      return tanh(x * beta) * alpha;
    };
  if (name == "hardsigmoid")
    return [alpha = take(alphas, 0.2), beta = take(betas, 0.5)](const Scalar &x) {
      return hardSigmoid(x, alpha, beta);
    };
  (void)b.error("unknown activation '" + spelling + "'");
  return {};
}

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
    functions.push_back(readGateFunction(b, name, alphasLeft, betasLeft));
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

void addRecurrentOps(OpTable &ops) {
  ops.add("RNN", {}, importRecurrent<CellKind::Plain>);
  ops.add("GRU", {}, importRecurrent<CellKind::Gru>);
  ops.add("LSTM", {}, importRecurrent<CellKind::Lstm>);
}

} // namespace tensorc
