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

/// One axis of an input or output. Input axes that share a name must have one size; the runtime
/// checks that and the bounds, and generated code relies on both.
struct Axis {
  int64_t size = ShapedType::kDynamic;
  std::string name;
  int64_t min = 0;
  int64_t max = INT64_MAX;
};

struct Port {
  std::string name;
  /// The user's element type, which may be unsigned or narrower than a byte. In the IR and in
  /// memory, integers are signless, and a type of 2 to 8 bits is an `i8` that holds one element.
  Type elementType;
  std::vector<Axis> axes;
};

/// Lives in the module's `tensorc.signature` attribute, so that any stage resumes from text.
struct Signature {
  std::vector<Port> inputs;
  std::vector<Port> outputs;

  /// Reads the attribute. A module without one gets the names `input0`, `output0` and so on.
  static FailureOr<Signature> read(ModuleOp module);
  void write(ModuleOp module) const;
};

/// The model's function: the only public one. Null if there is not exactly one.
func::FuncOp getModelFunction(ModuleOp module);

} // namespace tensorc
