// Branches and loops. A body may be called several times, of which only the last counts.
#pragma once

#include "frontends/Builder/Control/Datum.h"
#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

/// An `scf.if`, whose results may differ in shape between the branches, but not in rank.
/// `ranksDiffer` is set if that is why it fails.
FailureOr<Data> branch(Builder &b, const Condition &condition,
                       function_ref<FailureOr<Data>(bool isThen)> body,
                       bool *ranksDiffer = nullptr);

/// What a trip gives, and what a whole loop does.
struct LoopValues {
  /// These may change shape from trip to trip, but not rank.
  Data carried;
  /// A trip gives a row of each, and the loop stacks them.
  Tensors scanned;
  /// Whether there is another trip.
  Condition goesOn = true;
};

/// Runs while `condition`, and then each trip's `goesOn`, holds, for at most `limit` trips. It is
/// an `scf.for` if only the limit can end it, and an `scf.while` otherwise.
FailureOr<LoopValues>
loop(Builder &b, const std::optional<Dim> &limit, const Condition &condition,
     ArrayRef<Datum> initial,
     function_ref<FailureOr<LoopValues>(const Dim &trip, ArrayRef<Datum> carried)> body);

using LoopBody = function_ref<FailureOr<Tensors>(const Dim &trip, ArrayRef<Tensor> carried)>;

/// A loop of `count` trips over tensors.
FailureOr<Tensors> repeat(Builder &b, const Dim &count, ArrayRef<Tensor> initial, LoopBody body);

} // namespace tensorc
