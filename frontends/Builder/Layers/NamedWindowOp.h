// Picks linalg's convolution or pooling op for a number of spatial axes.
#pragma once

#include "frontends/Builder/Layers/Window.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace tensorc {

/// linalg has named ops for up to this many spatial axes.
inline constexpr size_t namedWindowRankLimit = 3;

/// Slides `kernel` over `input`, and combines into `init`.
template <typename Op1D, typename Op2D, typename Op3D>
Tensor emitNamedWindowOp(Builder &b, const WindowPlacement &window, const Tensor &input,
                         const Tensor &kernel, Tensor init) {
  if (init.isStaticallyEmpty() || input.isStaticallyEmpty())
    return init;
  SmallVector<Value> inputs{b.simplify(input).value, b.simplify(kernel).value};
  auto emit = [&]<typename Op>() -> Value {
    return b
        .emit<Op>(init.getType(), inputs, init.value, b.getI64TensorAttr(window.strides),
                  b.getI64TensorAttr(window.dilations))
        .getResult(0);
  };
  size_t rank = window.kernel.size();
  init.value = rank == 1   ? emit.template operator()<Op1D>()
               : rank == 2 ? emit.template operator()<Op2D>()
                           : emit.template operator()<Op3D>();
  return init;
}

} // namespace tensorc
