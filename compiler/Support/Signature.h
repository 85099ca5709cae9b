// What a model takes and gives, as its user sees it.
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/IR/BuiltinOps.h"

#include <optional>
#include <string>
#include <vector>

namespace mlir::func {
class FuncOp;
} // namespace mlir::func

namespace tensorc {

/// One axis of an input or output. Input axes that share a name and a group must have one size; the
/// runtime checks that and the bounds, and generated code relies on both.
struct Axis {
  int64_t size = ShapedType::kDynamic;
  std::string name;
  int64_t min = 0;
  int64_t max = INT64_MAX;
  int64_t group = 0;

  bool isTiedTo(const Axis &other) const {
    return !name.empty() && name == other.name && group == other.group;
  }
};

struct Port {
  std::string name;
  /// The user's element type, which may be unsigned or narrower than a byte. In the IR and in
  /// memory, integers are signless, and a type of 2 to 8 bits is an `i8` that holds one element.
  Type elementType;
  /// Those of each item, in a sequence.
  std::vector<Axis> axes;

  // The rest is as in `tensorc_form`, and is never set on a port of the model's function.
  bool isSequence = false;
  /// Null unless the value, or each item, is a map.
  Type keyType;
  bool isOptional = false;
  bool hasDefault = false;
  int64_t spareAxes = 0;
  /// False for a declaration that leaves the rank open.
  bool isRanked = true;

  bool isPlain() const { return !isSequence && !keyType && !isOptional && spareAxes == 0; }
};

/// A tensor that a context carries from one run to the next. It is an input and an output of the
/// function, by their indices, which the user does not see. It starts as zeros, where a dynamic
/// axis has the size that an input gives to its name, or else its lower bound.
struct State {
  std::string name;
  int64_t input = 0;
  int64_t output = 0;
  /// A further hidden input, a `tensor<i1>`, that is true until the state has been given a value.
  std::optional<int64_t> freshInput;
};

/// Lives in the module's `tensorc.signature` attribute, so that any stage resumes from text.
struct Signature {
  static constexpr StringLiteral attributeName = "tensorc.signature";

  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<State> states;
  /// The inputs whose elements only a `tensorc.extend` reads.
  std::vector<int64_t> extendedInputs;
  /// The ports that the user sees, if some are not plain. Each stands for a run of the function's,
  /// as `tensorc_adapted` in abi.h lays down.
  std::vector<Port> adaptedInputs;
  std::vector<Port> adaptedOutputs;
  /// The constant strings, by id. Null if the model has no strings.
  ArrayAttr strings;

  bool hasAdaptedPorts() const { return !adaptedOutputs.empty(); }

  /// Reads the attribute. A module without one gets the names `input0`, `output0` and so on.
  static FailureOr<Signature> read(ModuleOp module);
  void write(ModuleOp module) const;
};

/// The model's function: the only public one. Null if there is not exactly one.
func::FuncOp getModelFunction(ModuleOp module);

} // namespace tensorc
