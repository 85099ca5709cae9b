// What holds on every trip of a loop.
#pragma once

#include "compiler/Batch/Subset.h"
#include "compiler/Shape/DimAnalysis.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace tensorc {

/// Whether the induction variable is an `index` that counts the trips from 0.
bool isNormal(scf::ForOp loop);

/// The trips of a normal loop.
struct Trips {
  Trips(scf::ForOp loop, DimAnalysis &dims);

  bool isInvariant(const Dim &dim) const { return isKnownOutside(dim, loop); }
  /// Succeeds if `dim` is `a * number + b`, with `a` and `b` invariant.
  std::optional<Progression> matchAffine(const Dim &dim) const;
  /// Whether `dim` follows from the trip's number and invariants alone.
  bool isFunctionOfNumber(const Dim &dim) const { return isInvariant(at(dim, 0)); }
  Dim at(const Dim &dim, const Dim &trip) const { return substitute(dim, number, trip); }

  scf::ForOp loop;
  Dim number;
  Dim count;
  /// The number of the last trip, when there is one.
  Dim last;
};

/// Proves things that hold whenever an op runs, from the normal loops around it.
class TripFacts {
public:
  TripFacts(Operation *op, DimAnalysis &dims);

  bool provesLessEqual(const Dim &a, const Dim &b) const;
  /// Drops the clamps, wraps and comparisons that come out alike on every trip.
  Dim simplify(const Dim &dim) const;

private:
  bool provesNonNegative(const Dim &dim, ArrayRef<Trips> around) const;

  /// Innermost first.
  SmallVector<Trips, 2> loops;
};

/// Whether `op` would do no harm just before `loop` even if that has no trips, so that none of the
/// checks in it has passed.
bool isSafeBefore(Operation *op, Operation *loop, DimAnalysis &dims);

} // namespace tensorc
