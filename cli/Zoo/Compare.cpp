#include "cli/Zoo/Compare.h"

#include <cmath>

using namespace tensorc;

static long double getError(long double actual, long double expected) {
  if (actual == expected || (std::isnan(actual) && std::isnan(expected)))
    return 0;
  return std::isfinite(actual) && std::isfinite(expected) ? std::abs(actual - expected) : HUGE_VALL;
}

Comparison tensorc::compare(const Array &actual, const Array &expected, double rtol, double atol) {
  if (actual.type != expected.type || actual.shape != expected.shape)
    return {.mismatch = formatv("output '{0}' is {1}, but {2} is expected", actual.name,
                                actual.formatType(), expected.formatType())};
  size_t count = actual.size();
  if (count == 0)
    return {};
  if (!isFloat(actual.type))
    rtol = atol = 0;

  size_t wrongCount = 0;
  size_t worstIndex = 0;
  std::pair<long double, long double> worst; // The share of the tolerance, then the error.
  for (size_t index = 0; index < count; ++index) {
    long double wanted = expected.get(index);
    long double error = getError(actual.get(index), wanted);
    if (error == 0)
      continue;
    long double share = std::isinf(error) ? error : error / (atol + rtol * std::abs(wanted));
    wrongCount += share > 1;
    if (std::pair(share, error) > worst) {
      worst = {share, error};
      worstIndex = index;
    }
  }

  WorstError element{.output = actual.name,
                     .index = actual.locate(worstIndex),
                     .actual = actual.formatElement(worstIndex),
                     .expected = expected.formatElement(worstIndex),
                     .error = static_cast<double>(worst.second),
                     .share = static_cast<double>(worst.first)};
  if (wrongCount == 0)
    return {element};
  return {element, formatv("output '{0}': {1} of {2} elements differ; at {3}, it is {4}, not {5}",
                           actual.name, wrongCount, count, formatList(element.index),
                           element.actual, element.expected)};
}
