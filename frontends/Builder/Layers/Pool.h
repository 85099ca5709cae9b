// Pools over the spatial axes of `[batch, channels, spatial...]`.
#pragma once

#include "frontends/Builder/Layers/Window.h"
#include "frontends/Builder/Math/Reduce.h"

namespace tensorc {

Tensor maxPool(Builder &b, const Tensor &x, const WindowPlacement &window);
/// Where each maximum first occurs, as an `i64` position in the flattened `x`. With `columnMajor`,
/// the spatial axes are flattened in reverse order.
Tensor maxPoolIndices(Builder &b, const Tensor &x, const WindowPlacement &window, bool columnMajor);
Tensor sumPool(Builder &b, const Tensor &x, const WindowPlacement &window);
/// What a window in ceil mode has past the padding never counts.
Tensor averagePool(Builder &b, const Tensor &x, const WindowPlacement &window, bool countsPadding);

/// The Mean or the Max of windows that are spread evenly, so that the result has `sizes`.
FailureOr<Tensor> adaptivePool(Builder &b, const Tensor &x, ArrayRef<Dim> sizes, Reduction kind);

/// The `p`-norm of whatever elements `sum` adds up.
Tensor lpNorm(Builder &b, const Tensor &x, double p, function_ref<Tensor(const Tensor &)> sum);

} // namespace tensorc
