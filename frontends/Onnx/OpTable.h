// The ops that the ONNX front end imports by itself.
#pragma once

#include "frontends/Onnx/Node.h"

#include <functional>
#include <map>

namespace tensorc {

using FixedAttributes = std::vector<std::pair<StringRef, int64_t>>;

struct OpSpec {
  /// The entry serves from this opset until that of the op's next entry.
  int64_t since = 1;
  /// Empty for the default domain.
  StringRef domain;
  /// The least and greatest number of inputs, for an op that has no ONNX schema. A schema checks
  /// arity, required attributes and element types before the importer is called.
  std::pair<size_t, size_t> inputs = {0, SIZE_MAX};
  /// For such an op, a word for each input, which is checked likewise. `f` is a float, `T` a float
  /// of one type for all inputs, `i` an integer, `q` an 8-bit integer and `.` anything; a digit
  /// after it is the rank. `!name` is an input that is not supported.
  SmallVector<StringRef, 0> signature;
  /// The integer attributes of which only this value, their default, is supported.
  FixedAttributes fixedAttributes;
};

/// An op that ONNX does not define. It needs the first `least` inputs of `signature`.
OpSpec contribOp(StringRef domain, size_t least, StringRef signature, FixedAttributes fixed = {});

class OpTable {
public:
  template <typename Result>
  using Importer = std::function<FailureOr<Result>(Node &, Builder &)>;

  void add(StringRef name, const OpSpec &spec, Importer<Tensor> import);
  /// The importer returns the outputs in order. It may stop after the last one that is wanted, and
  /// give an empty Tensor for one that is not.
  void add(StringRef name, const OpSpec &spec, Importer<Tensors> import);
  /// For ops that take or give sequences or optionals.
  void addGeneral(StringRef name, const OpSpec &spec, Importer<std::vector<Datum>> import);

  struct Entry {
    OpSpec spec;
    Importer<std::vector<Datum>> import;
    bool takesOnlyTensors;
  };
  /// By domain and name, then by first opset.
  using Entries = std::map<std::pair<std::string, std::string>, std::map<int64_t, Entry>>;

  /// The table of every family.
  static const OpTable &get();
  const Entry *find(StringRef domain, StringRef name, int64_t opset) const;
  const Entries &getEntries() const { return entries; }

private:
  Entries entries;
};

} // namespace tensorc
