// Loop and Scan. If is in Branches.cpp, since it may take in the nodes that follow it.
#include "frontends/Builder/Control/Control.h"

#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"
#include "frontends/Onnx/GraphImporter.h"
#include "frontends/Onnx/Ops/Families.h"

namespace tensorc {

/// A body gives `carriedCount` carried values, and then the rows to stack.
static FailureOr<LoopValues> splitResults(Builder &b, ArrayRef<Datum> results,
                                          size_t carriedCount) {
  if (results.size() < carriedCount)
    return b.error("its body does not give all " + Twine(carriedCount) + " carried values");
  LoopValues values{results.take_front(carriedCount)};
  for (const Datum &row : results.drop_front(carriedCount)) {
    if (!row.tensor)
      return b.error("a scan output must be a tensor");
    values.scanned.push_back(*row.tensor);
  }
  return values;
}

static FailureOr<Data> joinResults(const FailureOr<LoopValues> &values) {
  if (failed(values))
    return failure();
  Data results = values->carried;
  results.insert(results.end(), values->scanned.begin(), values->scanned.end());
  return results;
}

static FailureOr<Data> importLoop(Node &node, Builder &b) {
  FailureOr<Subgraph> body = node.graph("body");
  if (failed(body))
    return failure();
  auto readCondition = [&](const Tensor &x) { return b.toCondition(b.getOnlyElement(x)); };
  std::optional<Dim> limit;
  if (node.hasInput(0))
    limit = b.toDim(b.getOnlyElement(node.input(0)));
  Condition condition = node.hasInput(1) ? readCondition(node.input(1)) : true;
  Data initial;
  for (size_t index = 2; index < node.getInputCount(); ++index)
    initial.push_back(node.datum(index));

  // Where the loop has no trip, its body need not suit the shapes: it may index an empty tensor.
  if (node.getOutputCount() <= initial.size() &&
      b.proves(!both(condition, limit ? lt(0, *limit) : true)))
    return initial;

  auto step = [&](const Dim &trip, ArrayRef<Datum> carried) -> FailureOr<LoopValues> {
    Data arguments{b.fromScalars(Shape(body->getDeclaredRank(0) == 1, 1), b.getI64Type(), {trip}),
                   b.fromScalars(Shape(body->getDeclaredRank(1) == 1, 1), b.getI1Type(), {true})};
    llvm::append_range(arguments, carried);
    FailureOr<Data> results = (*body)(arguments);
    if (failed(results))
      return failure();
    if (results->empty() || !results->front().tensor ||
        !isBool(results->front().tensor->elementType))
      return b.error("the first output of its body must be a bool");
    FailureOr<LoopValues> values = splitResults(b, ArrayRef(*results).drop_front(), carried.size());
    if (succeeded(values))
      values->goesOn = readCondition(*results->front().tensor);
    return values;
  };
  return joinResults(loop(b, limit, condition, initial, step));
}

namespace {
/// The axis and the direction of each scan input or output. Both default to 0.
struct ScanAxes {
  SmallVector<int64_t> axes;
  SmallVector<int64_t> directions;

  int64_t getAxis(size_t index) const { return index < axes.size() ? axes[index] : 0; }
  bool isReversed(size_t index) const { return index < directions.size() && directions[index]; }
};
} // namespace

/// Calls `body` on the states and on a row of each of the last `count` of `inputs`.
static FailureOr<Data> scan(Builder &b, ArrayRef<Tensor> inputs, int64_t count, const ScanAxes &in,
                            const ScanAxes &out,
                            function_ref<FailureOr<Data>(ArrayRef<Datum>)> body) {
  if (count < 1 || count > std::ssize(inputs))
    return b.error("it cannot scan " + Twine(count) + " of " + Twine(inputs.size()) + " inputs");
  ArrayRef<Tensor> scanned = inputs.take_back(count);
  SmallVector<int64_t> axes;
  Dim length;
  for (auto [index, x] : llvm::enumerate(scanned)) {
    FailureOr<int64_t> axis = b.normalizeAxis(in.getAxis(index), x.getRank());
    if (failed(axis))
      return failure();
    axes.push_back(*axis);
    length = b.requireEqual(index == 0 ? x.shape[*axis] : length, x.shape[*axis],
                            "the lengths of its scan inputs");
  }
  auto step = [&](const Dim &trip, ArrayRef<Datum> states) -> FailureOr<LoopValues> {
    Data arguments = states;
    for (auto [index, x] : llvm::enumerate(scanned))
      arguments.push_back(
          extractRow(b, x, axes[index], in.isReversed(index) ? length - 1 - trip : trip));
    FailureOr<Data> results = body(arguments);
    if (failed(results))
      return failure();
    return splitResults(b, *results, states.size());
  };
  FailureOr<LoopValues> values = loop(b, length, true, Data(inputs.begin(), scanned.begin()), step);
  if (failed(values))
    return failure();
  for (auto [index, rows] : llvm::enumerate(values->scanned)) {
    FailureOr<int64_t> axis = b.normalizeAxis(out.getAxis(index), rows.getRank());
    if (failed(axis))
      return failure();
    if (out.isReversed(index))
      rows = slice(b, rows, SliceRange{0, -1, INT64_MIN, -1});
    rows = moveAxis(b, rows, 0, *axis);
  }
  return joinResults(values);
}

static FailureOr<Data> importScan(Node &node, Builder &b) {
  FailureOr<Subgraph> body = node.graph("body");
  if (failed(body))
    return failure();
  return scan(b, node.inputs(), node.integer("num_scan_inputs"),
              {node.integers("scan_input_axes", limits::parts),
               node.integers("scan_input_directions", limits::parts)},
              {node.integers("scan_output_axes", limits::parts),
               node.integers("scan_output_directions", limits::parts)},
              *body);
}

/// Scans only the first `length` rows, and fills the scan outputs up with zeros.
static FailureOr<Data> scanPrefix(Builder &b, Tensors inputs, int64_t count, const Dim &length,
                                  const ScanAxes &in, const Subgraph &body) {
  Dim steps;
  for (Tensor &x : MutableArrayRef(inputs).take_back(std::max<int64_t>(count, 0))) {
    steps = x.shape.empty() ? 0 : x.shape[0];
    b.require(both(le(0, length), le(length, steps)),
              "a sequence has length {0}, but there are {1} steps", {length, steps});
    x = slice(b, x, SliceRange{0, 0, length});
  }
  FailureOr<Data> results =
      b.hasFailed() ? FailureOr<Data>() : scan(b, inputs, count, in, {}, body);
  if (failed(results))
    return failure();
  for (Datum &rows : llvm::drop_begin(*results, inputs.size() - count)) {
    Shape after(rows.tensor->getRank(), 0);
    after[0] = steps - rows.tensor->shape[0];
    Shape shape = rows.tensor->shape;
    shape[0] = steps;
    rows = reshape(b, pad(b, *rows.tensor, Shape(after.size(), 0), after), shape);
  }
  return results;
}

/// In opset 8, every input and output has a batch axis in front.
static FailureOr<Data> importBatchedScan(Node &node, Builder &b) {
  FailureOr<Subgraph> body = node.graph("body");
  if (failed(body))
    return failure();
  int64_t count = node.integer("num_scan_inputs");
  ScanAxes in{.directions = node.integers("directions", limits::parts)};
  Tensors inputs = node.inputs();
  return scan(b, inputs, std::ssize(inputs), {}, {}, [&](ArrayRef<Datum> example) {
    Tensors rows = getTensors(example);
    if (!node.hasInput(0))
      return scan(b, rows, count, in, {}, *body);
    Dim length = b.toDim(b.getOnlyElement(rows.front()));
    rows.erase(rows.begin());
    return scanPrefix(b, rows, count, length, in, *body);
  });
}

void addControlOps(OpTable &ops) {
  ops.addGeneral("Loop", {}, importLoop);
  ops.addGeneral("Scan", {.since = 8}, importBatchedScan);
  ops.addGeneral("Scan", {.since = 9}, importScan);
}

} // namespace tensorc
