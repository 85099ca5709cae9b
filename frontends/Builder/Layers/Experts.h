// Mixtures of experts: each token goes through the few layers that a router picks for it.
#pragma once

#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

/// Both are `[tokens, experts]`.
struct Routing {
  Tensor isChosen;
  /// What each expert's result counts for.
  Tensor weights;
};

/// Chooses the `count` experts that score highest for each token, the later one among equals. With
/// `normalizes`, the chosen `weights` of a token are scaled to add up to 1.
Routing route(Builder &b, const Tensor &scores, const Tensor &weights, int64_t count,
              bool normalizes);

/// Maps rows of tokens to rows of the same shape.
using Expert = function_ref<FailureOr<Tensor>(const Dim &expert, const Tensor &rows)>;

/// The weighted sum of what its experts make of each row of `x`. An expert runs once, on all its
/// rows, and one that no token chose costs nothing.
FailureOr<Tensor> mixExperts(Builder &b, const Tensor &x, const Routing &routing, Expert expert);

} // namespace tensorc
