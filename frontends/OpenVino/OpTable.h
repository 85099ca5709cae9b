// The ops that the OpenVINO front end imports.
#pragma once

#include "frontends/OpenVino/Layer.h"

#include <functional>
#include <map>

namespace tensorc::openvino {

struct OpSpec {
  /// The entry serves from this opset until that of the op's next entry.
  int64_t since = 1;
  /// A letter for each input, which gives its element type: `t` any, `n` a number, `f` a float, `i`
  /// an integer, `b` a bool, `w` an integer or a bool. Inputs with a capital letter share one type.
  /// Those after `|` may be left out, and `*` repeats the last any number of times.
  StringRef inputs;

  LogicalResult check(Builder &b, ArrayRef<Tensor> operands) const;
};

class OpTable {
public:
  template <typename Result>
  using Importer = std::function<FailureOr<Result>(Layer &, Builder &)>;

  void add(StringRef name, const OpSpec &spec, Importer<Tensor> import);
  /// The importer returns the outputs in order, and may leave out last ones that it cannot give.
  void add(StringRef name, const OpSpec &spec, Importer<Tensors> import);

  struct Entry {
    StringRef name;
    OpSpec spec;
    Importer<Tensors> import;
  };
  /// By name in lower case, then by first opset.
  using Entries = std::map<std::string, std::map<int64_t, Entry>>;

  /// A later opset may change the meaning of any op.
  static constexpr int64_t latestOpset = 17;

  /// The table of every family.
  static const OpTable &get();
  const Entry *find(const LayerRecord &layer) const;
  const Entries &getEntries() const { return entries; }

private:
  Entries entries;
};

// The families, each in its file under Ops/.
void addConstantOps(OpTable &ops);
void addControlOps(OpTable &ops);
void addElementwiseOps(OpTable &ops);
void addFourierOps(OpTable &ops);
void addImageOps(OpTable &ops);
void addIndexOps(OpTable &ops);
void addLayoutOps(OpTable &ops);
void addMatmulOps(OpTable &ops);
void addRecurrentOps(OpTable &ops);
void addReduceOps(OpTable &ops);
void addSelectionOps(OpTable &ops);
void addSliceOps(OpTable &ops);
void addWindowOps(OpTable &ops);

} // namespace tensorc::openvino
