#include "compiler/Batch/MapModel.h"

#include "compiler/Batch/Axes.h"
#include "compiler/Dialect/Ops.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace tensorc;

namespace {
/// Where one input or output has its examples.
struct Place {
  int64_t axis = BatchOp::shared;
  /// Whether they take over an axis of size 1.
  bool reusesAxis = false;
};

/// The inputs or the outputs of a model.
struct Side {
  StringRef noun;
  std::string flag;
  std::vector<Port> &ports;
  /// Those of states, which the user does not see.
  DenseSet<size_t> hidden;
};
} // namespace

static LogicalResult resolveAxis(Location loc, const Side &side, const Port &port, Place &place) {
  auto rank = std::ssize(port.axes);
  int64_t limit = place.reusesAxis ? rank : rank + 1;
  auto refuse = [&] { return emitError(loc) << side.flag << ": "; };
  if (place.axis < -limit || place.axis >= limit)
    return refuse() << "axis " << place.axis << " is out of range for " << side.noun << " '"
                    << port.name << "', which has rank " << rank;
  place.axis += place.axis < 0 ? limit : 0;
  if (!place.reusesAxis || port.axes[place.axis].size == 1)
    return success();
  const Axis &axis = port.axes[place.axis];
  InFlightDiagnostic error = refuse();
  error << "axis " << place.axis << " of " << side.noun << " '" << port.name << "' has ";
  if (ShapedType::isStatic(axis.size))
    error << "size " << axis.size << ", not 1";
  else
    error << "a dynamic size" << (axis.name.empty() ? "" : " ('" + axis.name + "')") << ", not 1";
  error.attachNote() << "--batch needs an axis of size 1; --vmap adds a new axis instead";
  return error;
}

/// A port that no choice names is shared.
static FailureOr<SmallVector<Place>>
placeExamples(Location loc, const Side &side, ArrayRef<Mapping::Choice> choices, bool reusesAxes) {
  SmallVector<std::optional<int64_t>> axes(side.ports.size());
  auto visible = llvm::filter_to_vector(llvm::seq(side.ports.size()),
                                        [&](size_t index) { return !side.hidden.contains(index); });
  for (const Mapping::Choice &choice : choices) {
    auto chosen = llvm::filter_to_vector(visible, [&](size_t index) {
      return choice.name == "all" || choice.name == side.ports[index].name;
    });
    if (chosen.empty()) {
      InFlightDiagnostic error = emitError(loc) << side.flag << ": the model has no " << side.noun;
      if (visible.empty())
        return error;
      error << " named '" << choice.name << "'";
      auto quote = [&](size_t index) { return "'" + side.ports[index].name + "'"; };
      error.attachNote() << "its " << side.noun << "s are "
                         << llvm::join(llvm::map_range(visible, quote), ", ");
      return error;
    }
    for (size_t index : chosen)
      axes[index] = choice.axis;
  }
  SmallVector<Place> places(axes.size());
  for (auto [axis, port, place] : llvm::zip_equal(axes, side.ports, places)) {
    if (!axis)
      continue;
    place = {*axis, reusesAxes};
    if (failed(resolveAxis(loc, side, port, place)))
      return failure();
  }
  return places;
}

/// Gives each port its dimension, and returns the new types.
static SmallVector<Type> addDimension(std::vector<Port> &ports, TypeRange types,
                                      ArrayRef<Place> places, const Axis &dimension) {
  SmallVector<Type> mapped(types);
  for (auto [port, type, place] : llvm::zip_equal(ports, mapped, places)) {
    if (place.axis == BatchOp::shared)
      continue;
    RankedTensorType::Builder shape(cast<RankedTensorType>(type));
    if (place.reusesAxis) {
      port.axes.erase(port.axes.begin() + place.axis);
      shape.dropDim(place.axis);
    }
    port.axes.insert(port.axes.begin() + place.axis, dimension);
    type = RankedTensorType(shape.insertDim(dimension.size, place.axis));
  }
  return mapped;
}

static void wrapFunction(func::FuncOp inner, FunctionType type, ArrayRef<Place> inputs,
                         ArrayRef<Place> outputs, int64_t count) {
  ImplicitLocOpBuilder b(inner.getLoc(), inner);
  std::string name = inner.getName().str();
  SymbolTable symbols(inner->getParentOp());
  symbols.remove(inner);
  inner.setName("example");
  inner.setPrivate();
  symbols.insert(inner);
  auto outer = func::FuncOp::create(b, name, type);
  b.setInsertionPointToStart(outer.addEntryBlock());

  SmallVector<Value> operands(outer.getArguments());
  for (auto [operand, place] : llvm::zip_equal(operands, inputs))
    if (place.reusesAxis)
      operand =
          splitAxis(b, operand, place.axis, {getSizes(b, operand)[place.axis], b.getIndexAttr(1)});
  SmallVector<Type> stacks;
  for (auto [result, place] : llvm::zip_equal(inner.getResultTypes(), outputs))
    stacks.push_back(RankedTensorType(
        RankedTensorType::Builder(cast<RankedTensorType>(result)).insertDim(count, place.axis)));
  auto getAxes = [](ArrayRef<Place> places) {
    return llvm::map_to_vector(places, [](const Place &place) { return place.axis; });
  };
  SmallVector<Value> results =
      BatchOp::create(b, stacks, inner.getName(), operands, getAxes(inputs), getAxes(outputs))
          .getResults();
  for (auto [result, place] : llvm::zip_equal(results, outputs))
    if (place.reusesAxis)
      result = mergeAxes(b, result, place.axis);
  func::ReturnOp::create(b, results);
}

LogicalResult tensorc::mapModel(ModuleOp module, const Mapping &mapping) {
  FailureOr<Signature> signature = Signature::read(module);
  if (failed(signature))
    return failure();
  Location loc = module.getLoc();
  std::string flag = mapping.reusesAxes ? "--batch" : "--vmap";
  for (const Port &port : llvm::concat<Port>(signature->adaptedInputs, signature->adaptedOutputs))
    if (!port.isPlain())
      return emitError(loc) << flag << ": '" << port.name << "' is not a tensor of one rank";
  Side inputs{"input", flag, signature->inputs};
  Side outputs{"output", mapping.outputs.empty() ? flag : "--vmap-out", signature->outputs};
  for (const State &state : signature->states) {
    inputs.hidden.insert(state.input);
    inputs.hidden.insert(state.freshInput.value_or(state.input));
    outputs.hidden.insert(state.output);
  }
  std::vector<Mapping::Choice> outputChoices = mapping.outputs;
  outputChoices.insert(outputChoices.begin(), {"all"});
  auto inputPlaces = placeExamples(loc, inputs, mapping.inputs, mapping.reusesAxes);
  if (failed(inputPlaces))
    return failure();
  auto outputPlaces = placeExamples(loc, outputs, outputChoices, mapping.reusesAxes);
  if (failed(outputPlaces))
    return failure();
  // Each example has its own state.
  for (const State &state : signature->states)
    (*inputPlaces)[state.input].axis = (*outputPlaces)[state.output].axis = 0;

  for (const Port &port : signature->inputs)
    for (const Axis &axis : port.axes)
      if (!axis.name.empty() && axis.name == mapping.dimension.name)
        return emitError(loc) << flag << ": input '" << port.name << "' has a dimension named '"
                              << axis.name << "' already; rename it with --shape";

  func::FuncOp function = getModelFunction(module);
  auto inputTypes =
      addDimension(inputs.ports, function.getArgumentTypes(), *inputPlaces, mapping.dimension);
  auto outputTypes =
      addDimension(outputs.ports, function.getResultTypes(), *outputPlaces, mapping.dimension);
  module.getContext()->loadDialect<arith::ArithDialect, tensor::TensorDialect, TensorcDialect>();
  wrapFunction(function, FunctionType::get(module.getContext(), inputTypes, outputTypes),
               *inputPlaces, *outputPlaces, mapping.dimension.size);
  signature->write(module);
  return success();
}
