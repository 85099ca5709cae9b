#include "frontends/Builder/Control/Control.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"
#include "frontends/OpenVino/Body.h"
#include "frontends/OpenVino/GraphImporter.h"
#include "frontends/OpenVino/OpTable.h"
#include "frontends/OpenVino/Spelling.h"

namespace tensorc::openvino {

static FailureOr<Tensors> branchOn(Builder &b, const Tensor &condition,
                                   function_ref<FailureOr<Tensors>(bool)> build) {
  FailureOr<Data> results =
      branch(b, b.toCondition(b.getOnlyElement(condition)), [&](bool isThen) -> FailureOr<Data> {
        FailureOr<Tensors> tensors = build(isThen);
        if (failed(tensors))
          return failure();
        return Data(tensors->begin(), tensors->end());
      });
  if (failed(results))
    return failure();
  return getTensors(*results);
}

static FailureOr<Tensors> importIf(Layer &layer, Builder &b) {
  return branchOn(b, layer.input(0), [&](bool isThen) -> FailureOr<Tensors> {
    FailureOr<Body> body = Body::read(layer, b, isThen ? "then_" : "else_");
    if (failed(body))
      return failure();
    Arguments arguments;
    for (const Body::Input &input : body->inputs)
      arguments[input.parameter] = input.value;
    auto getSource = [](const Body::Output &output) { return output.result->inputs[0]; };
    return layer.getImporter().import(llvm::map_to_vector(body->outputs, getSource), arguments);
  });
}

static FailureOr<Tensors> importReadValue(Layer &layer, Builder &b) {
  auto found = layer.getImporter().variables.find(&layer.getRecord());
  if (found == layer.getImporter().variables.end())
    return b.error("a variable inside a body is not supported");
  const Variable &variable = found->second;
  if (!variable.isFresh)
    return Tensors{variable.stored};
  return branchOn(b, *variable.isFresh, [&](bool isFresh) {
    return Tensors{isFresh ? layer.input(0) : variable.stored};
  });
}

namespace {

/// A Loop or a TensorIterator.
class LoopImporter {
public:
  LoopImporter(Layer &layer, Builder &b, Body body) : layer(layer), b(b), body(std::move(body)) {}

  FailureOr<Tensors> import(std::optional<Dim> limit, const Condition &condition);

private:
  FailureOr<Dim> countParts(Body::Input &input);
  Tensor getPart(const Body::Input &input, const Dim &trip);
  FailureOr<Tensor> makeTripCounter(const Dim &trip);
  FailureOr<LoopValues> importTrip(const Dim &trip, ArrayRef<Datum> carried);
  FailureOr<Tensor> finishOutput(const Body::Output &output, const LoopValues &values);

  Layer &layer;
  Builder &b;
  Body body;
  /// The Result layers whose values go on to the next trip, and those whose values are stacked.
  SmallVector<const LayerRecord *> carriedResults;
  SmallVector<const LayerRecord *> scannedResults;
};

} // namespace

static Dim resolvePosition(int64_t position, const Dim &size) {
  return position < 0 ? size + position : position;
}

/// Also makes the input's axis non-negative.
FailureOr<Dim> LoopImporter::countParts(Body::Input &input) {
  Slicing &slicing = *input.slicing;
  FailureOr<int64_t> axis = b.normalizeAxis(slicing.axis, input.value.getRank());
  if (failed(axis))
    return failure();
  slicing.axis = *axis;
  const Dim &size = input.value.shape[*axis];
  Dim low = resolvePosition(slicing.start, size);
  Dim high = resolvePosition(slicing.end, size);
  if (slicing.stride < 0)
    std::swap(low, high);
  // OpenVINO's specification and its CPU plugin disagree on what a part of an axis means.
  b.require(both(eq(low, 0), le(size - 1, high)),
            "slicing from {0} to {1} is not supported, only the whole axis of size {2}",
            {low, high, size});
  return b.simplify(max(floorDiv(size - slicing.partSize, std::abs(slicing.stride)) + 1, 0));
}

Tensor LoopImporter::getPart(const Body::Input &input, const Dim &trip) {
  const Slicing &slicing = *input.slicing;
  Dim first = slicing.stride < 0 ? input.value.shape[slicing.axis] - slicing.partSize : 0;
  return narrow(b, input.value, slicing.axis, first + trip * slicing.stride, slicing.partSize);
}

FailureOr<Tensor> LoopImporter::makeTripCounter(const Dim &trip) {
  Attributes data(body.tripParameter->xml.child("data"), b);
  FailureOr<Type> type = data.type("element_type");
  if (failed(type))
    return failure();
  bool isVector = !splitList(data.string("shape", "")).empty();
  return b.fromScalars(Shape(isVector ? 1 : 0, 1), *type, {trip});
}

FailureOr<LoopValues> LoopImporter::importTrip(const Dim &trip, ArrayRef<Datum> carried) {
  Arguments arguments;
  for (const Body::Input &input : body.inputs) {
    if (input.fedBy)
      arguments[input.parameter] = *carried.consume_front().tensor;
    else
      arguments[input.parameter] = input.slicing ? getPart(input, trip) : input.value;
  }
  if (body.tripParameter) {
    FailureOr<Tensor> counter = makeTripCounter(trip);
    if (failed(counter))
      return failure();
    arguments[body.tripParameter] = *counter;
  }

  SmallVector<Source> wanted;
  for (const LayerRecord *result :
       llvm::concat<const LayerRecord *>(carriedResults, scannedResults))
    wanted.push_back(result->inputs[0]);
  if (body.conditionResult)
    wanted.push_back(body.conditionResult->inputs[0]);
  FailureOr<Tensors> results = layer.getImporter().import(wanted, arguments);
  if (failed(results))
    return failure();

  LoopValues values;
  if (body.conditionResult)
    values.goesOn = b.toCondition(b.getOnlyElement(results->pop_back_val()));
  values.carried.assign(results->begin(), results->begin() + carriedResults.size());
  values.scanned.assign(results->begin() + carriedResults.size(), results->end());
  return values;
}

/// An output joins the values of every trip, or else is that of the last.
FailureOr<Tensor> LoopImporter::finishOutput(const Body::Output &output, const LoopValues &values) {
  auto *carried = llvm::find(carriedResults, output.result);
  if (!output.slicing && carried != carriedResults.end())
    return *values.carried[carried - carriedResults.begin()].tensor;
  Tensor rows = values.scanned[llvm::find(scannedResults, output.result) - scannedResults.begin()];
  if (!output.slicing) {
    b.require(lt(0, rows.shape[0]), "an output has no value, since the loop made no trip");
    return extractRow(b, rows, 0, max(rows.shape[0] - 1, 0));
  }
  FailureOr<int64_t> axis = b.normalizeAxis(output.slicing->axis, rows.getRank() - 1);
  if (failed(axis))
    return failure();
  if (output.slicing->stride < 0)
    rows = slice(b, rows, SliceRange{0, -1, INT64_MIN, -1});
  Shape joined(ArrayRef(rows.shape).drop_front());
  joined[*axis] = joined[*axis] * rows.shape[0];
  return reshape(b, moveAxis(b, rows, 0, *axis), joined);
}

FailureOr<Tensors> LoopImporter::import(std::optional<Dim> limit, const Condition &condition) {
  Data initial;
  std::optional<Dim> parts;
  for (Body::Input &input : body.inputs) {
    if (input.fedBy) {
      initial.emplace_back(input.value);
      carriedResults.push_back(input.fedBy);
    } else if (input.slicing) {
      FailureOr<Dim> count = countParts(input);
      if (failed(count))
        return failure();
      parts = b.requireEqual(parts.value_or(*count), *count, "the numbers of parts of its inputs");
    }
  }
  if (parts)
    limit = limit ? min(*limit, *parts) : *parts;
  if (!limit && !body.conditionResult)
    return b.error("nothing ends its trips");
  for (const Body::Output &output : body.outputs)
    if (output.slicing || !llvm::is_contained(carriedResults, output.result))
      scannedResults.push_back(output.result);

  FailureOr<LoopValues> values =
      loop(b, limit, condition, initial,
           [&](const Dim &trip, ArrayRef<Datum> carried) { return importTrip(trip, carried); });
  if (failed(values))
    return failure();
  Tensors outputs;
  for (const Body::Output &output : body.outputs) {
    FailureOr<Tensor> tensor = finishOutput(output, *values);
    if (failed(tensor))
      return failure();
    outputs.push_back(*tensor);
  }
  return outputs;
}

/// A negative trip count sets no limit.
static FailureOr<Tensors> importLoop(Layer &layer, Builder &b) {
  FailureOr<Body> body = Body::read(layer, b);
  if (failed(body))
    return failure();
  Dim count = layer.dim(0);
  std::optional<Dim> limit;
  if (!b.proves(lt(count, 0)))
    limit = b.simplify(select(lt(count, 0), INT64_MAX, count));
  return LoopImporter(layer, b, std::move(*body)).import(limit, b.toCondition(layer.scalar(1)));
}

static FailureOr<Tensors> importTensorIterator(Layer &layer, Builder &b) {
  FailureOr<Body> body = Body::read(layer, b);
  if (failed(body))
    return failure();
  return LoopImporter(layer, b, std::move(*body)).import(std::nullopt, /*condition=*/true);
}

void addControlOps(OpTable &ops) {
  ops.add("If", {8, "b|t*"}, importIf);
  ops.add("Loop", {5, "ib|t*"}, importLoop);
  ops.add("ReadValue", {3, "|t"}, importReadValue);
  ops.add("TensorIterator", {1, "t*"}, importTensorIterator);
}

} // namespace tensorc::openvino
