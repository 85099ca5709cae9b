// Compares a result with the expected one.
#pragma once

#include "cli/Data/Array.h"

namespace tensorc {

/// The element that uses the largest share of its tolerance.
struct WorstError {
  std::string dataSet;
  std::string output;
  std::vector<int64_t> index;
  std::string actual;
  std::string expected;
  /// The absolute difference; infinite if just one side is NaN or infinite.
  double error = 0;
  /// `error` over the tolerance, so above 1 is a mismatch.
  double share = 0;

  /// Such as `logits[0, 3]`.
  std::string formatPlace() const { return output + formatList(index); }
};

struct Comparison {
  /// None if there are no elements, or the types or shapes differ.
  std::optional<WorstError> worst;
  /// Empty if the arrays agree.
  std::string mismatch;
};

/// Floats agree within `atol + rtol * |expected|`, or with `cosine`, if the two arrays have at
/// least that cosine. NaN agrees with NaN. Other elements must be equal.
struct Tolerance {
  double rtol = 0, atol = 0;
  std::optional<double> cosine;
};

Comparison compare(const Array &actual, const Array &expected, Tolerance tolerance);

/// The cosine of the angle between two arrays of one shape. Elements that are not finite are left
/// out if they agree, and else make it -1.
double getCosine(const Array &actual, const Array &expected);

} // namespace tensorc
