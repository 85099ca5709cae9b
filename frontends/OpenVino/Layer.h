// What an op importer sees of a layer.
#pragma once

#include "frontends/Builder/Core/Builder.h"
#include "frontends/OpenVino/Network.h"

namespace tensorc::openvino {

class GraphImporter;

/// The attributes of a layer. One that is malformed, or is missing and has no default, records an
/// error in the builder and reads as zero or empty.
class Attributes {
public:
  Attributes(pugi::xml_node xml, Builder &b) : xml(xml), b(b) {}

  bool has(const char *name) const { return !xml.attribute(name).empty(); }
  StringRef string(const char *name, std::optional<StringRef> fallback = {}) const;
  int64_t integer(const char *name, std::optional<int64_t> fallback = {}) const;
  double real(const char *name, std::optional<double> fallback = {}) const;
  bool flag(const char *name, bool fallback) const;
  /// A list that is missing is empty.
  SmallVector<int64_t> integers(const char *name) const;
  FailureOr<Type> type(const char *name, std::optional<StringRef> fallback = {}) const;
  /// An axis of a tensor of `rank`, made non-negative.
  FailureOr<int64_t> axis(const char *name, std::optional<int64_t> fallback, int64_t rank) const;
  /// A string that must be one of `choices`, in any letter case. The first is the default.
  template <typename T>
  T choice(const char *name, std::initializer_list<std::pair<StringRef, T>> choices) const {
    return choices.begin()[choose(name, llvm::to_vector(llvm::make_first_range(choices)))].second;
  }

private:
  size_t choose(const char *name, ArrayRef<StringRef> choices) const;
  void reportMalformed(const char *name, const Twine &wanted) const;

  pugi::xml_node xml;

protected:
  Builder &b;
};

/// Its inputs have been checked against its entry in the table of ops.
class Layer : public Attributes {
public:
  Layer(const LayerRecord &record, Tensors inputs, GraphImporter &importer, Builder &b)
      : Attributes(record.xml.child("data"), b), record(record), operands(std::move(inputs)),
        importer(importer) {}

  const LayerRecord &getRecord() const { return record; }
  int64_t getOpset() const { return record.opset; }
  GraphImporter &getImporter() const { return importer; }

  ArrayRef<Tensor> inputs() const { return operands; }
  bool hasInput(size_t index) const { return index < operands.size(); }
  const Tensor &input(size_t index) const { return operands[index]; }
  std::optional<Tensor> optionalInput(size_t index) const;

  /// The elements of an input. An optional one that is left out has none.
  FailureOr<Shape> dims(size_t index, int64_t limit = limits::listLength) const;
  /// The same for the sizes of a tensor.
  FailureOr<Shape> sizes(size_t index) const;
  /// An input that has one element.
  Scalar scalar(size_t index) const { return b.getOnlyElement(input(index)); }
  Dim dim(size_t index) const { return b.toDim(scalar(index).to(b.getI64Type())); }
  /// An input that lists distinct axes of a tensor of `rank`, and is known at compile time.
  FailureOr<SmallVector<int64_t>> axes(size_t index, int64_t rank) const;
  /// The same for exactly one axis.
  FailureOr<int64_t> onlyAxis(size_t index, int64_t rank) const;

private:
  const LayerRecord &record;
  Tensors operands;
  GraphImporter &importer;
};

} // namespace tensorc::openvino
