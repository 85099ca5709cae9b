// The inputs of all steps are projected by one matmul before the loop. A step is then a matmul of
// the state and one elementwise op over the gates.

#include "frontends/Builder/Layers/Recurrent.h"

#include "frontends/Builder/Control/Control.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Index.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"

namespace tensorc {
namespace {

class Layer {
public:
  Layer(Builder &b, const RecurrentOptions &options) : b(b), options(options) {}
  FailureOr<RecurrentResult> run(const Tensor &x);

private:
  LogicalResult checkShapes(const Tensor &x);
  Tensor getVector(const std::optional<Tensor> &vector, int64_t gates);
  Tensor multiplyBytes(const Tensor &x, const Quantized &weights,
                       const std::optional<Tensor> &bias);
  Tensor projectInputs(const Tensor &x);
  /// `state` times the hidden weights of `count` gates, from gate `first` on.
  Tensor projectState(const Tensor &state, int64_t first, int64_t count);
  /// Reads one gate of a matrix whose rows hold several.
  Access getGate(const Tensor &gates, int64_t gate);
  Access getGateOfVector(const Tensor &gates, int64_t gate);
  Scalar activate(size_t which, const Scalar &x);
  Tensors computeStates(ArrayRef<Access> inputs, size_t count,
                        function_ref<Scalars(ArrayRef<Scalar>)> body);

  Tensors stepPlain(const Tensor &projected, ArrayRef<Tensor> state);
  Tensors stepGru(const Tensor &projected, ArrayRef<Tensor> state);
  Tensors stepLstm(const Tensor &projected, ArrayRef<Tensor> state);
  Tensors step(const Tensor &projected, ArrayRef<Tensor> state);
  /// `next` for the sequences that reach `time`, and `otherwise` for the rest.
  Tensor maskByLength(const Dim &time, const Tensor &next, const Tensor &otherwise);

  Builder &b;
  const RecurrentOptions &options;
  int64_t gateCount = options.kind == CellKind::Lstm ? 4 : options.kind == CellKind::Gru ? 3 : 1;
  Type type;
  Dim batch;
  Dim size;
  /// What the loop reads, made before it.
  Tensor hiddenWeights;
  Tensor hiddenBias;
  Tensor peepholes;
};

} // namespace

LogicalResult Layer::checkShapes(const Tensor &x) {
  if (x.getRank() != 3)
    return b.error("the input must have rank 3, but has shape " + toString(x.shape));
  if (options.hiddenWeights.getRank() != 2)
    return b.error("the recurrent weights of a direction must be a matrix, but have shape " +
                   toString(options.hiddenWeights.shape));
  size = options.hiddenWeights.shape[1];
  batch = x.shape[1];
  type = getComputeType(x.elementType);

  auto require = [&](const std::optional<Tensor> &tensor, ArrayRef<Dim> shape, StringRef name) {
    if (!tensor)
      return;
    b.require(eq(tensor->shape.size(), shape.size()), "the " + name + " have the wrong rank");
    for (auto [actual, expected] : llvm::zip(tensor->shape, shape))
      b.requireEqual(actual, expected, "the given and needed sizes of the " + name);
  };
  require(options.inputWeights, {gateCount * size, x.shape[2]}, "input weights");
  require(options.hiddenWeights, {gateCount * size, size}, "recurrent weights");
  require(options.inputBias, {gateCount * size}, "biases");
  require(options.hiddenBias, {gateCount * size}, "biases");
  require(options.peepholes, {3 * size}, "peepholes");
  require(options.initialHidden, {batch, size}, "initial states");
  require(options.initialCell, {batch, size}, "initial cells");
  require(options.lengths, {batch}, "sequence lengths");
  if (options.lengths && !b.hasFailed())
    checkLengths(b, *options.lengths, x.shape[0]);
  return failure(b.hasFailed());
}

Tensor Layer::getVector(const std::optional<Tensor> &vector, int64_t gates) {
  return vector ? widen(b, *vector) : b.full({gates * size}, type, 0);
}

Tensor Layer::multiplyBytes(const Tensor &x, const Quantized &weights,
                            const std::optional<Tensor> &bias) {
  FailureOr<Quantized> bytes = quantizeByRange(b, x);
  FailureOr<Tensor> product =
      failed(bytes) ? FailureOr<Tensor>() : dequantizedMatmul(b, *bytes, weights, bias);
  if (succeeded(product) && !b.hasFailed())
    return *product;
  Shape shape = x.shape;
  shape.back() = gateCount * size;
  return b.empty(shape, type);
}

Tensor Layer::projectInputs(const Tensor &x) {
  // The hidden bias is added here too, except for the part that a reset gate scales.
  Dim folded = (options.kind == CellKind::Gru && options.linearBeforeReset ? 2 : gateCount) * size;
  Tensor bias = generateWith(b, {getVector(options.inputBias, gateCount), hiddenBias},
                             hiddenBias.shape, type, [&](auto biases, auto at) {
                               return select(at[0] < folded, biases[0] + biases[1], biases[0]);
                             });
  if (options.inputQuantization) {
    Tensor columns = transpose(b, options.inputWeights, {1, 0});
    return multiplyBytes(x, {columns, *options.inputQuantization}, bias);
  }
  enum Loop : int64_t { Step, Batch, Gate, Feature };
  Tensor projected =
      contract(b, Access(widen(b, x), ArrayRef<int64_t>{Step, Batch, Feature}),
               Access(widen(b, options.inputWeights), ArrayRef<int64_t>{Gate, Feature}),
               {x.shape[0], batch, gateCount * size}, {Step, Batch, Gate});
  return map(b, projected, bias, std::plus<>());
}

Tensor Layer::projectState(const Tensor &state, int64_t first, int64_t count) {
  if (options.hiddenQuantization)
    return multiplyBytes(state, {hiddenWeights, *options.hiddenQuantization}, std::nullopt);
  enum Loop : int64_t { Batch, Gate, Hidden };
  Tensor weights = narrow(b, hiddenWeights, 0, first * size, count * size);
  return contract(b, Access(state, ArrayRef<int64_t>{Batch, Hidden}),
                  Access(weights, ArrayRef<int64_t>{Gate, Hidden}), {batch, count * size},
                  {Batch, Gate});
}

Access Layer::getGate(const Tensor &gates, int64_t gate) {
  return narrow(b, gates, 1, gate * size, size);
}

Access Layer::getGateOfVector(const Tensor &gates, int64_t gate) {
  return {narrow(b, gates, 0, gate * size, size), ArrayRef<int64_t>(1)};
}

Scalar Layer::activate(size_t which, const Scalar &x) {
  return options.activations[which](options.clip ? clamp(x, -*options.clip, *options.clip) : x);
}

Tensors Layer::computeStates(ArrayRef<Access> inputs, size_t count,
                             function_ref<Scalars(ArrayRef<Scalar>)> body) {
  SmallVector<Access, 2> outputs;
  while (outputs.size() < count)
    outputs.emplace_back(b.empty({batch, size}, type));
  return generic(b, inputs, outputs, [&](auto elements, auto) { return body(elements); });
}

Tensors Layer::stepPlain(const Tensor &projected, ArrayRef<Tensor> state) {
  return computeStates({projected, projectState(state[0], 0, 1)}, 1,
                       [&](auto in) -> Scalars { return {activate(0, in[0] + in[1])}; });
}

Tensors Layer::stepGru(const Tensor &projected, ArrayRef<Tensor> state) {
  enum Gate { Update, Reset, Candidate };
  Tensor recurrent = projectState(state[0], 0, options.linearBeforeReset ? 3 : 2);
  Access resetFromInput = getGate(projected, Reset);
  Access resetFromState = getGate(recurrent, Reset);
  Tensor fromState;
  if (options.linearBeforeReset) {
    fromState = computeStates(
        {resetFromInput, resetFromState, getGate(recurrent, Candidate),
         getGateOfVector(hiddenBias, Candidate)},
        1, [&](auto in) -> Scalars { return {activate(0, in[0] + in[1]) * (in[2] + in[3])}; })[0];
  } else {
    Tensor kept =
        computeStates({resetFromInput, resetFromState, state[0]}, 1,
                      [&](auto in) -> Scalars { return {activate(0, in[0] + in[1]) * in[2]}; })[0];
    fromState = projectState(kept, Candidate, 1);
  }
  return computeStates({getGate(projected, Update), getGate(recurrent, Update),
                        getGate(projected, Candidate), fromState, state[0]},
                       1, [&](auto in) -> Scalars {
                         Scalar update = activate(0, in[0] + in[1]);
                         return {(1 - update) * activate(1, in[2] + in[3]) + update * in[4]};
                       });
}

Tensors Layer::stepLstm(const Tensor &projected, ArrayRef<Tensor> state) {
  enum Operand { Input, Output, Forget, Candidate, Cell, Peepholes };
  Tensor gates = map(b, projectState(state[0], 0, gateCount), projected, std::plus<>());
  SmallVector<Access, 0> inputs;
  for (int64_t gate : {Input, Output, Forget, Candidate})
    inputs.push_back(getGate(gates, gate));
  inputs.emplace_back(state[1]);
  if (options.peepholes)
    for (int64_t gate : {Input, Output, Forget})
      inputs.push_back(getGateOfVector(peepholes, gate));

  return computeStates(inputs, 2, [&](auto in) -> Scalars {
    auto open = [&](int64_t gate, const Scalar &cell) {
      return activate(0, options.peepholes ? in[gate] + in[Peepholes + gate] * cell : in[gate]);
    };
    Scalar input = open(Input, in[Cell]);
    Scalar forget = options.coupleGates ? 1 - input : open(Forget, in[Cell]);
    Scalar cell = forget * in[Cell] + input * activate(1, in[Candidate]);
    return {open(Output, cell) * options.activations[2](cell), cell};
  });
}

Tensors Layer::step(const Tensor &projected, ArrayRef<Tensor> state) {
  if (options.kind == CellKind::Plain)
    return stepPlain(projected, state);
  return options.kind == CellKind::Gru ? stepGru(projected, state) : stepLstm(projected, state);
}

Tensor Layer::maskByLength(const Dim &time, const Tensor &next, const Tensor &otherwise) {
  if (!options.lengths)
    return next;
  return computeStates({*options.lengths, next, otherwise}, 1, [&](auto in) -> Scalars {
    return {select(in[0].toIndex() > time, in[1], in[2])};
  })[0];
}

FailureOr<RecurrentResult> Layer::run(const Tensor &x) {
  if (failed(checkShapes(x)))
    return failure();
  hiddenWeights = options.hiddenQuantization ? transpose(b, options.hiddenWeights, {1, 0})
                                             : widen(b, options.hiddenWeights);
  hiddenBias = getVector(options.hiddenBias, gateCount);
  peepholes = getVector(options.peepholes, 3);
  Tensor projected = projectInputs(x);
  Dim steps = x.shape[0];

  auto getInitial = [&](const std::optional<Tensor> &state) {
    Tensor zeros = b.full({batch, size}, type, 0);
    return state ? maskByLength(0, reshape(b, widen(b, *state), {batch, size}), zeros) : zeros;
  };
  Tensors initial = {getInitial(options.initialHidden)};
  if (options.kind == CellKind::Lstm)
    initial.push_back(getInitial(options.initialCell));
  if (options.wantsSequence)
    initial.push_back(b.empty({steps, batch, size}, type));

  FailureOr<Tensors> last = repeat(b, steps, initial, [&](const Dim &trip, ArrayRef<Tensor> state) {
    Dim time = options.reverse ? steps - 1 - trip : trip;
    Tensors next = step(extractRow(b, projected, 0, time), state);
    for (auto [updated, previous] : llvm::zip(next, state))
      updated = maskByLength(time, updated, previous);
    if (options.wantsSequence) {
      Tensor row = maskByLength(time, next[0], b.full({batch, size}, type, 0));
      next.push_back(insertRow(b, row, state.back(), 0, time));
    }
    return next;
  });
  if (failed(last))
    return failure();

  RecurrentResult result{.hidden = convert(b, (*last)[0], x.elementType)};
  if (options.kind == CellKind::Lstm)
    result.cell = convert(b, (*last)[1], x.elementType);
  if (options.wantsSequence)
    result.sequence = convert(b, last->back(), x.elementType);
  return result;
}

FailureOr<RecurrentResult> recurrent(Builder &b, const Tensor &x, const RecurrentOptions &options) {
  return Layer(b, options).run(x);
}

} // namespace tensorc
