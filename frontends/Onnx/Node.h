// What an op importer sees of an ONNX node.
#pragma once

#include "compiler/Support/Limits.h"
#include "frontends/Builder/Core/Builder.h"
#include "llvm/ADT/StringSet.h"

namespace onnx {
class AttributeProto;
} // namespace onnx

namespace tensorc {

class GraphImporter;
class Subgraph;
struct Datum;
struct Step;

/// An attribute that is of the wrong type, or is missing and has no default, records an error in
/// the builder and reads as zero or empty.
class Node {
public:
  Node(const Step &step, ArrayRef<const Datum *> inputs, GraphImporter &importer);

  StringRef getOpType() const;
  /// The version of the op's domain that the model imports.
  int64_t getOpset() const;

  /// The counts include the operands and results that are omitted in the middle.
  size_t getInputCount() const { return data.size(); }
  size_t getOutputCount() const;
  bool hasInput(size_t index) const { return index < data.size() && data[index]; }
  /// Whether the node gives the output a name.
  bool namesOutput(size_t index) const;
  /// Whether anything reads the output.
  bool hasOutput(size_t index) const;
  /// Whether a matrix product or a convolution depends on the first output.
  bool feedsProduct() const;

  /// An input that the op's schema or table entry requires.
  const Tensor &input(size_t index) const;
  std::optional<Tensor> optionalInput(size_t index) const;
  /// The inputs of a variadic op.
  Tensors inputs(size_t first = 0) const;
  /// An input that may be a sequence or an optional.
  const Datum &datum(size_t index) const { return *data[index]; }

  bool has(StringRef name) const;
  int64_t integer(StringRef name, std::optional<int64_t> fallback = {});
  bool flag(StringRef name, bool fallback) { return integer(name, fallback) != 0; }
  double real(StringRef name, std::optional<double> fallback = {});
  StringRef string(StringRef name, std::optional<StringRef> fallback = {});
  /// A list that is missing is empty. One of integers may have at most `limit`.
  SmallVector<int64_t> integers(StringRef name, int64_t limit = limits::listLength);
  SmallVector<double> reals(StringRef name);
  SmallVector<StringRef> strings(StringRef name);
  /// A dense or a sparse tensor.
  FailureOr<Tensor> tensor(StringRef name);
  FailureOr<Subgraph> graph(StringRef name);
  /// An element type, given as a `TensorProto.DataType`.
  FailureOr<Type> type(StringRef name, Type fallback = {});
  /// An axis of a tensor of `rank`, made non-negative.
  FailureOr<int64_t> axis(StringRef name, std::optional<int64_t> fallback, int64_t rank);
  /// A string that must be one of `choices`. The first is the default.
  template <typename T>
  T choice(StringRef name, std::initializer_list<std::pair<StringRef, T>> choices) {
    return choices.begin()[choose(name, llvm::to_vector(llvm::make_first_range(choices)))].second;
  }
  /// A list that older opsets give as the attribute `name`, and newer ones as input `index`.
  /// It is empty if neither is there.
  FailureOr<Shape> dims(StringRef name, size_t index, int64_t limit = limits::listLength);

  /// Says that an attribute has no effect. One that is set and never read is an error otherwise.
  void ignore(StringRef name) { read.insert(name); }
  bool wasRead(StringRef name) const { return read.contains(name); }

private:
  const onnx::AttributeProto *find(StringRef name, int kind, bool required);
  size_t choose(StringRef name, ArrayRef<StringRef> choices);

  const Step &step;
  ArrayRef<const Datum *> data;
  GraphImporter &importer;
  Builder &b;
  llvm::StringSet<> read;
};

} // namespace tensorc
