// The parameters of a tiled kernel, and how each call of the kernel on tensors supplies them.
#pragma once

#include "compiler/Shape/DimAnalysis.h"
#include "compiler/Target/Packing.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace tensorc {

/// Adds each parameter to the tiled function when it is first asked for. `argument` and `result`
/// are values of the kernel on tensors.
class Parameters {
public:
  Parameters(func::FuncOp tiled, bool isInLoop) : tiled(tiled), isInLoop(isInLoop) {}

  Value getScalar(BlockArgument argument);
  Value getSize(BlockArgument argument, int64_t axis);
  /// A parameter that every call sets to `value`. Unlike a constant, it does not tell this kernel
  /// from others.
  Value getSetting(int64_t value);
  /// The induction variable of the loop around the call; null unless every call has one.
  Value getTrip();
  Value getInput(BlockArgument argument);
  Value getPacked(BlockArgument argument, const PackedLayout &layout);
  /// Adds the buffer of the next result, which has the shape of `like`: a tensor.empty or an
  /// argument. When `updates` is set, it starts as that argument.
  Value addOutput(Value like, bool updates);

  /// What `call` passes for a scalar parameter, if that is an integer of its own function.
  std::optional<Dim> findArgument(Value parameter, func::CallOp call, DimAnalysis &dims) const;
  /// Replaces `call` with a launch of the tiled function.
  LogicalResult replaceCall(func::CallOp call) const;

private:
  struct Parameter {
    /// Null for the trip and for a setting.
    Value source;
    int64_t axis = -1;
    std::optional<PackedLayout> layout;
    std::optional<int64_t> setting;
    bool operator==(const Parameter &) const = default;
  };
  Value get(SmallVector<Parameter> &list, size_t before, const Parameter &parameter, Type type);

  func::FuncOp tiled;
  bool isInLoop;
  SmallVector<Parameter> scalars, inputs;
  SmallVector<Value> outputs;
  SmallVector<int64_t> keeps;
};

} // namespace tensorc
