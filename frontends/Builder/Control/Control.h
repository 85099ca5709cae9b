// Branches and loops. A body may be called several times, of which only the last counts.
#pragma once

#include "frontends/Builder/Control/Datum.h"
#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

/// An `scf.if`, whose results may differ in shape between the branches. They may differ in rank
/// only where `mayPad` is true, and the lower rank is then padded. `ranksDiffer` is set if it fails
/// for another result's rank.
FailureOr<Data> branch(Builder &b, const Condition &condition,
                       function_ref<FailureOr<Data>(bool isThen)> body, bool *ranksDiffer = nullptr,
                       ArrayRef<bool> mayPad = {});

/// What a trip gives, and what a whole loop does.
struct LoopValues {
  /// These may change shape from trip to trip, and rank on the first two.
  Data carried;
  /// A trip gives a row of each, and the loop stacks them.
  Tensors scanned;
  /// Whether there is another trip.
  Condition goesOn = true;
};

/// Runs while `condition`, and then each trip's `goesOn`, holds, for at most `limit` trips. It is
/// an `scf.for` if only the limit can end it, and an `scf.while` otherwise. Trips that change a
/// rank come before it, and `Builder::decide` says whether they run.
FailureOr<LoopValues>
loop(Builder &b, const std::optional<Dim> &limit, const Condition &condition,
     ArrayRef<Datum> initial,
     function_ref<FailureOr<LoopValues>(const Dim &trip, ArrayRef<Datum> carried)> body);

using LoopBody = function_ref<FailureOr<Tensors>(const Dim &trip, ArrayRef<Tensor> carried)>;

/// A loop of `count` trips over tensors.
FailureOr<Tensors> repeat(Builder &b, const Dim &count, ArrayRef<Tensor> initial, LoopBody body);

} // namespace tensorc
