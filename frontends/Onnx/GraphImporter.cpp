#include "frontends/Onnx/GraphImporter.h"

#include "compiler/Fold/Evaluator.h"
#include "compiler/Support/Blame.h"
#include "compiler/Support/Constants.h"
#include "frontends/Builder/Core/HalfFloats.h"
#include "frontends/Builder/Core/TensorLimits.h"
#include "frontends/Builder/Text/Strings.h"
#include "frontends/Onnx/OpTable.h"
#include "frontends/Onnx/Schema.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/SaveAndRestore.h"

#include <onnx/onnx_pb.h>

namespace tensorc {

GraphImporter::GraphImporter(Builder &b, ModelFile &file, const onnx::ModelProto &model)
    : b(b), file(file), model(model), resolver(b) {
  for (const onnx::OperatorSetIdProto &opset : model.opset_import())
    opsets[normalizeDomain(opset.domain()).str()] = opset.version();
  // Models named no opset before version 3 of the format.
  if (opsets.empty() && model.ir_version() < 3)
    opsets[""] = 1;
  for (const onnx::FunctionProto &function : model.functions())
    functions.insert(
        {{normalizeDomain(function.domain()), function.name(), function.overload()}, &function});
}

LogicalResult GraphImporter::reject(const Twine &message) {
  isInvalid = true;
  return b.error(message);
}

LogicalResult GraphImporter::checkNesting(int64_t level) {
  if (level <= limits::nesting)
    return success();
  return reject("bodies and functions are nested more than " + Twine(limits::nesting) + " deep");
}

FailureOr<Tensor> GraphImporter::createConstant(llvm::Expected<TensorData> data, StringRef name) {
  if (!data)
    return reject("tensor '" + name + "': " + toString(data.takeError()));
  if (isString(data->elementType))
    return createStrings(b, data->strings, data->shape);
  auto type = RankedTensorType::get(data->shape, getStorageType(data->elementType));
  return b.constant(tensorc::createConstant(type, name, data->bytes, data->owner),
                    data->elementType);
}

/// Zeros of the tensor's type and shape, if it is valid and too large to decide a shape.
static std::optional<Tensor> createStandIn(Builder &b, const onnx::TensorProto &proto) {
  constexpr int64_t mostElementsRead = 64;
  auto shape = llvm::to_vector(proto.dims());
  auto type = llvm::expectedToOptional(decodeElementType(proto.data_type(), *b.getContext()));
  if (!type || llvm::expectedToOptional(countElements(shape, *type)) <= mostElementsRead)
    return std::nullopt;
  return b.constant(b.getZeroAttr(RankedTensorType::get(shape, getStorageType(*type))), *type);
}

FailureOr<Tensor> GraphImporter::importTensor(const onnx::TensorProto &proto, StringRef name) {
  if (std::optional<Tensor> zeros = areWeightsSkipped ? createStandIn(b, proto) : std::nullopt)
    return *zeros;
  return createConstant(file.read(proto, *b.getContext()), name);
}

FailureOr<Tensor> GraphImporter::importTensor(const onnx::SparseTensorProto &proto,
                                              StringRef name) {
  return createConstant(file.read(proto, *b.getContext()), name);
}

FailureOr<const Datum *> GraphImporter::read(Slot *slot) {
  if (slot && !slot->datum && (slot->initializer || slot->sparseInitializer)) {
    // An initializer goes where every region can see it.
    OpBuilder::InsertionGuard guard(b);
    Region *region = b.getInsertionBlock()->getParent();
    b.setInsertionPointToStart(&region->getParentOfType<func::FuncOp>().front());
    FailureOr<Tensor> tensor = slot->initializer
                                   ? importTensor(*slot->initializer, slot->name)
                                   : importTensor(*slot->sparseInitializer, slot->name);
    if (failed(tensor))
      return failure();
    slot->datum = *tensor;
  }
  return slot && slot->datum ? &*slot->datum : static_cast<const Datum *>(nullptr);
}

/// For an op that ONNX does not define.
static LogicalResult checkArity(Builder &b, const OpSpec &spec, ArrayRef<const Datum *> inputs) {
  auto [least, most] = spec.inputs;
  while (inputs.size() > most && !inputs.back())
    inputs = inputs.drop_back();
  if (inputs.size() < least || llvm::is_contained(inputs.take_front(least), nullptr))
    return b.error("it needs " + Twine(least) + " inputs");
  if (inputs.size() > most)
    return b.error("it has " + Twine(inputs.size()) + " inputs, but takes at most " + Twine(most));
  return success();
}

/// Whether the op does arithmetic on elements, although no schema says that they must be numbers.
static bool computesOnElements(const Step &step) {
  auto reduces = [](const onnx::AttributeProto &attribute) {
    return attribute.name() == "reduction" && attribute.s() != "none";
  };
  return !hasSchema(step) || llvm::any_of(step.proto->attribute(), reduces) ||
         llvm::is_contained({"Col2Im", "GridSample", "Resize", "Upsample"}, step.opType);
}

FailureOr<Data> GraphImporter::importStep(const Step &step, ArrayRef<const Datum *> inputs) {
  const OpTable::Entry *entry = OpTable::get().find(step.domain, step.opType, step.opset);
  if (!entry) {
    if (!hasFunctionBody(step))
      return reject("the operator " + step.opType + " is not supported");
    onnx::FunctionProto body;
    if (failed(buildFunctionBody(b, step, inputs, body)))
      return failure();
    return callFunction(body, step, inputs);
  }

  if (failed(checkArity(b, entry->spec, inputs)))
    return failure();
  if (entry->takesOnlyTensors &&
      llvm::any_of(inputs, [](const Datum *input) { return input && !input->tensor; }))
    return b.error("its inputs must be tensors, not sequences, maps or optionals");
  if (llvm::any_of(inputs,
                   [](auto *x) { return x && x->tensor && isString(x->tensor->elementType); }) &&
      entry->takesOnlyTensors && computesOnElements(step))
    return reject("its inputs must be numbers, not strings");
  Node node(step, inputs, *this);
  FailureOr<Data> results = entry->import(node, b);
  if (failed(results) || b.hasFailed())
    return b.error("it is not valid");
  for (const onnx::AttributeProto &attribute : step.proto->attribute()) {
    // Exporters leave notes of their own, and opset 1 has a hint for runtimes that work in place.
    StringRef name = attribute.name();
    if (!node.wasRead(name) && !name.starts_with("_") && name != "consumed_inputs")
      return reject("the attribute '" + name + "' is not supported");
  }
  return results;
}

/// A small tensor that is computed from larger constants becomes one, so that sizes can use it.
static Tensor evaluateIfSmall(Builder &b, const Tensor &tensor) {
  if (b.hasFailed() || !Builder::isSmall(tensor.shape) || Builder::isKnown(tensor))
    return tensor;
  TypedAttr attribute = evaluateConstant(tensor.value);
  if (!attribute || dependsOnDeferredRounding(tensor.value))
    return tensor;
  return b.constant(attribute, tensor.elementType);
}

LogicalResult GraphImporter::storeResults(const Step &step, Data results) {
  for (auto [index, slot] : llvm::enumerate(step.outputs)) {
    if (!slot || !slot->isUsed)
      continue;
    if (index >= results.size() || (results[index].tensor && !results[index].tensor->value))
      return b.error("its output '" + slot->name + "' is not supported");
    slot->datum = std::move(results[index]);
    if (std::optional<Tensor> &tensor = slot->datum->tensor) {
      if (failed(b.admit(*tensor)))
        return failure();
      tensor = evaluateIfSmall(b, *tensor);
    }
  }
  return success();
}

LogicalResult GraphImporter::advance(Steps &steps, ArrayRef<Slot *> wanted) {
  const Step &step = *steps.front();
  SmallVector<const Datum *> inputs;
  for (Slot *slot : step.inputs) {
    FailureOr<const Datum *> input = read(slot);
    if (failed(input))
      return failure();
    inputs.push_back(*input);
  }
  if (onNode && step.proto && failed(onNode(step, inputs)))
    return reject("the import was stopped");
  std::deque<Datum> simplified;
  for (const Datum *&input : inputs) {
    input = input ? &simplified.emplace_back(*input) : nullptr;
    if (input && input->tensor)
      simplified.back().tensor = b.simplify(*input->tensor);
  }

  FailureOr<Data> results;
  if (!step.proto) {
    results = Data(simplified.begin(), simplified.end());
  } else if (const onnx::FunctionProto *function = findLocalFunction(step)) {
    results = callFunction(*function, step, inputs);
  } else if (hasSchema(step) && failed(checkAgainstSchema(b, step, inputs))) {
    return reject("it does not match its schema");
  } else if (step.domain.empty() && step.opType == "If") {
    return importIf(steps, b.simplify(b.toCondition(b.getOnlyElement(*inputs[0]->tensor))), wanted);
  } else {
    results = importStep(step, inputs);
  }
  if (failed(results))
    return forkOrFail(steps, wanted);
  steps.pop_front();
  return storeResults(step, std::move(*results));
}

FailureOr<Data> GraphImporter::run(Steps steps, ArrayRef<Slot *> wanted) {
  llvm::scope_exit restore(
      [this, loc = b.getLoc(), origin = b.getOrigin()] { b.setOrigin(loc, origin); });
  llvm::SaveAndRestore nested(depth, depth + 1);
  llvm::SaveAndRestore afresh(postponed, {});
  if (failed(checkNesting(depth - 1)))
    return failure();
  // The nodes of a body that ONNX defines mean nothing to a user, who is told of their caller.
  bool blamesCaller = !callers.empty() && !findLocalFunction(*callers.back());
  while (!steps.empty()) {
    if (!blamesCaller && steps.front()->proto)
      steps.front()->setAsOrigin(b);
    Blame blame(b.getLoc());
    isInvalid |= failed(b.countImport());
    if (b.hasFailed() || failed(advance(steps, wanted)) || b.hasFailed())
      return failure();
  }
  Data outputs;
  for (Slot *slot : wanted) {
    FailureOr<const Datum *> output = read(slot);
    if (failed(output))
      return failure();
    outputs.push_back(*output ? **output : Datum());
  }
  return outputs;
}

static std::deque<const Step *> bindInputs(const Graph &graph, ArrayRef<const Datum *> inputs) {
  for (auto [slot, input] : llvm::zip(graph.inputs, inputs))
    slot->datum = input ? std::optional(*input) : std::nullopt;
  std::deque<const Step *> steps;
  llvm::append_range(steps, llvm::make_pointer_range(graph.steps));
  return steps;
}

FailureOr<Data> GraphImporter::call(const Graph &graph, ArrayRef<const Datum *> inputs) {
  llvm::SaveAndRestore ranked(unranked, {});
  return run(bindInputs(graph, inputs), graph.outputs);
}

FailureOr<Data> GraphImporter::callModel(const Graph &graph, ArrayRef<Datum> inputs,
                                         bool padsOutputs) {
  if (padsOutputs)
    unranked.insert_range(graph.outputs);
  return run(bindInputs(graph, llvm::to_vector(llvm::make_pointer_range(inputs))), graph.outputs);
}

int Subgraph::getDeclaredRank(int input) const {
  const auto &inputs = graph->proto->input();
  return input < inputs.size() ? inputs[input].type().tensor_type().shape().dim_size() : 0;
}

FailureOr<Data> Subgraph::operator()(ArrayRef<Datum> inputs) const {
  if (inputs.size() != getInputCount())
    return importer->getBuilder().error("its graph has " + Twine(getInputCount()) +
                                        " inputs, but is given " + Twine(inputs.size()));
  return importer->call(*graph, llvm::to_vector(llvm::make_pointer_range(inputs)));
}

} // namespace tensorc
