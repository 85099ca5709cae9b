// Sequences, optionals and maps.
#include "frontends/Builder/Control/Sequence.h"

#include "frontends/Builder/Control/Control.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Text/Strings.h"
#include "frontends/Onnx/GraphImporter.h"
#include "frontends/Onnx/Ops/Families.h"

namespace tensorc {

template <typename T>
static FailureOr<Data> asResult(const FailureOr<T> &result) {
  if (failed(result))
    return failure();
  return Data{*result};
}

static const Sequence &getSequence(Node &node) { return *node.datum(0).sequence; }

/// An error is left in the builder.
static Dim readInteger(Node &node, Builder &b, size_t index, const Dim &fallback) {
  return readDim(node, b, index, fallback).value_or(fallback);
}

static FailureOr<Data> importSequenceEmpty(Node &node, Builder &b) {
  FailureOr<Type> type = node.type("dtype", b.getF32Type());
  if (failed(type))
    return failure();
  return Data{Sequence{*type}};
}

static FailureOr<Data> importSequenceConstruct(Node &node, Builder &) {
  return Data{Sequence{node.input(0).elementType, node.inputs()}};
}

static FailureOr<Data> importSequenceLength(Node &node, Builder &b) {
  return Data{b.fromScalars({}, b.getI64Type(), {getLength(getSequence(node))})};
}

static FailureOr<Data> importSequenceAt(Node &node, Builder &b) {
  return asResult(getItem(b, getSequence(node), readInteger(node, b, 1, 0)));
}

static FailureOr<Data> importSequenceInsert(Node &node, Builder &b) {
  const Sequence &sequence = getSequence(node);
  return asResult(
      insertItem(b, sequence, node.input(1), readInteger(node, b, 2, getLength(sequence))));
}

static FailureOr<Data> importSequenceErase(Node &node, Builder &b) {
  return asResult(eraseItem(b, getSequence(node), readInteger(node, b, 1, -1)));
}

static FailureOr<Data> importConcatFromSequence(Node &node, Builder &b) {
  return asResult(
      concatItems(b, getSequence(node), node.integer("axis"), node.flag("new_axis", false)));
}

static FailureOr<Data> importSplitToSequence(Node &node, Builder &b) {
  const Tensor &x = node.input(0);
  bool keepsAxis = node.flag("keepdims", true) || node.hasInput(1);
  FailureOr<int64_t> axis = node.axis("axis", 0, x.getRank());
  if (failed(axis))
    return failure();
  if (!keepsAxis)
    return Data{Sequence{x.elementType, Sequence::Stacked{moveAxis(b, x, *axis, 0)}}};
  if (node.hasInput(1) && node.input(1).getRank() > 0)
    return asResult(cutBySizes(b, x, *axis, node.input(1)));
  return asResult(cutEvenly(b, x, *axis, readInteger(node, b, 1, 1)));
}

static FailureOr<Data> importSequenceMap(Node &node, Builder &b) {
  FailureOr<Subgraph> body = node.graph("body");
  if (failed(body))
    return failure();
  Dim length = getLength(getSequence(node));
  for (size_t index : llvm::seq(node.getInputCount()))
    if (const std::optional<Sequence> &other = node.datum(index).sequence)
      length = b.requireEqual(length, getLength(*other), "the lengths of its sequences");

  // A result is absent until the first item shows its type.
  auto appendItems = [&](const Dim &position, ArrayRef<Datum> sofar) -> FailureOr<LoopValues> {
    Data arguments;
    for (size_t index : llvm::seq(node.getInputCount())) {
      const Datum &input = node.datum(index);
      FailureOr<Tensor> item = input.tensor ? *input.tensor : getItem(b, *input.sequence, position);
      if (failed(item))
        return failure();
      arguments.emplace_back(*item);
    }
    FailureOr<Data> items = (*body)(arguments);
    if (failed(items))
      return failure();
    if (items->size() != sofar.size() ||
        !llvm::all_of(*items, [](const Datum &item) { return item.tensor.has_value(); }))
      return b.error("its body must give a tensor for each of its outputs");
    LoopValues values;
    for (auto [before, item] : llvm::zip_equal(sofar, *items)) {
      Sequence list = before.sequence.value_or(Sequence{item.tensor->elementType});
      FailureOr<Sequence> longer = insertItem(b, list, *item.tensor, getLength(list));
      if (failed(longer))
        return failure();
      values.carried.emplace_back(*longer);
    }
    return values;
  };
  FailureOr<LoopValues> values = LoopValues{Data(node.getOutputCount())};
  if (Builder::isSmall(length) && length != 0) {
    for (int64_t position = 0; position < *length.getConstant() && succeeded(values); ++position)
      values = appendItems(position, values->carried);
  } else {
    values = loop(b, length, true, values->carried, appendItems);
  }
  if (failed(values))
    return failure();
  for (Datum &result : values->carried)
    result.isPresent = true;
  return values->carried;
}

static FailureOr<Data> importZipMap(Node &node, Builder &b) {
  SmallVector<int64_t> numbers = node.integers("classlabels_int64s", INT64_MAX);
  SmallVector<StringRef> strings = node.strings("classlabels_strings");
  Tensor keys = strings.empty() ? b.constant(b.getI64TensorAttr(numbers), b.getI64Type())
                                : createStrings(b, strings);
  const Tensor &x = node.input(0);
  if (x.getRank() != 1 && x.getRank() != 2)
    return b.error("its input must have rank 1 or 2, but is " + toString(x.shape));
  b.requireEqual(x.shape.back(), keys.shape[0], "the numbers of columns and of labels");
  return Data{Map{keys, flatten(b, b.simplify(x), x.getRank() - 1)}};
}

static FailureOr<Data> importOptional(Node &node, Builder &) {
  node.ignore("type"); // An empty one takes its type from whatever it meets.
  return Data{node.hasInput(0) ? node.datum(0) : Datum()};
}

static FailureOr<Data> importOptionalHasElement(Node &node, Builder &b) {
  return Data{
      b.fromScalars({}, b.getI1Type(), {node.hasInput(0) ? node.datum(0).isPresent : false})};
}

static FailureOr<Data> importOptionalGetElement(Node &node, Builder &b) {
  Datum content = node.datum(0);
  b.require(std::exchange(content.isPresent, true), "the optional is empty");
  return Data{content};
}

void addSequenceOps(OpTable &ops) {
  ops.addGeneral("Identity", {}, [](Node &node, Builder &) { return Data{node.datum(0)}; });
  ops.addGeneral("ConcatFromSequence", {.since = 11}, importConcatFromSequence);
  ops.addGeneral("SequenceAt", {.since = 11}, importSequenceAt);
  ops.addGeneral("SequenceConstruct", {.since = 11}, importSequenceConstruct);
  ops.addGeneral("SequenceEmpty", {.since = 11}, importSequenceEmpty);
  ops.addGeneral("SequenceErase", {.since = 11}, importSequenceErase);
  ops.addGeneral("SequenceInsert", {.since = 11}, importSequenceInsert);
  ops.addGeneral("SequenceLength", {.since = 11}, importSequenceLength);
  ops.addGeneral("SequenceMap", {.since = 17}, importSequenceMap);
  ops.addGeneral("SplitToSequence", {.since = 11}, importSplitToSequence);
  ops.addGeneral("Optional", {.since = 15}, importOptional);
  ops.addGeneral("OptionalGetElement", {.since = 15}, importOptionalGetElement);
  ops.addGeneral("OptionalHasElement", {.since = 15}, importOptionalHasElement);
  ops.addGeneral("ZipMap", {.domain = "ai.onnx.ml"}, importZipMap);
}

} // namespace tensorc
