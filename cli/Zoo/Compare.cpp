#include "cli/Zoo/Compare.h"

#include <cmath>

using namespace tensorc;

static long double getError(long double actual, long double expected) {
  if (actual == expected || (std::isnan(actual) && std::isnan(expected)))
    return 0;
  return std::isfinite(actual) && std::isfinite(expected) ? std::abs(actual - expected) : HUGE_VALL;
}

/// The keys and the values of a map, in the order of the keys' spellings.
static Array sortEntries(const Array &map) {
  const Array &keys = map.items.front();
  auto order = llvm::to_vector(llvm::seq(std::min(keys.size(), map.items.back().size())));
  llvm::sort(order,
             [&](size_t a, size_t b) { return keys.formatElement(a) < keys.formatElement(b); });
  Array sorted = map;
  for (auto [target, source] : llvm::zip_equal(sorted.items, map.items)) {
    size_t width = tensorc_type_size(source.type);
    for (auto [to, from] : llvm::enumerate(order)) {
      if (source.type == TENSORC_STRING)
        target.strings[to] = source.strings[from];
      else
        std::copy_n(&source.bytes[from * width], width, &target.bytes[to * width]);
    }
  }
  return sorted;
}

static Comparison compareItems(Array actual, const Array &expected, Tolerance tolerance) {
  Comparison whole;
  for (auto [index, item, wanted] : llvm::enumerate(actual.items, expected.items)) {
    item.name = actual.name + "/" + actual.getItemName(index);
    Comparison part = compare(item, wanted, tolerance);
    if (part.worst && (!whole.worst || part.worst->share > whole.worst->share))
      whole.worst = part.worst;
    if (whole.mismatch.empty())
      whole.mismatch = part.mismatch;
  }
  return whole;
}

double tensorc::getCosine(const Array &actual, const Array &expected) {
  long double product = 0, own = 0, other = 0;
  for (size_t index = 0, count = actual.size(); index < count; ++index) {
    long double x = actual.get(index), y = expected.get(index);
    if (std::isinf(getError(x, y)))
      return -1;
    if (!std::isfinite(x))
      continue;
    product += x * y;
    own += x * x;
    other += y * y;
  }
  return own == 0 || other == 0 ? own == other : double(product / std::sqrt(own * other));
}

static Comparison judgeByCosine(const Array &actual, const Array &expected, WorstError element,
                                double least) {
  double cosine = getCosine(actual, expected);
  element.share = cosine >= 1 ? 0 : (1 - cosine) / (1 - least);
  if (cosine >= least)
    return {element};
  return {element,
          formatv("output '{0}': the cosine is {1:F6}, under {2:F6}", actual.name, cosine, least)};
}

Comparison tensorc::compare(const Array &actual, const Array &expected, Tolerance tolerance) {
  if (actual.type != expected.type || actual.shape != expected.shape)
    return {.mismatch = formatv("output '{0}' is {1}, but {2} is expected", actual.name,
                                actual.formatType(), expected.formatType())};
  if (actual.type == TENSORC_MAP)
    return compareItems(sortEntries(actual), sortEntries(expected), tolerance);
  if (actual.type == TENSORC_SEQUENCE)
    return compareItems(actual, expected, tolerance);
  size_t count = actual.size();
  if (count == 0)
    return {};
  if (!isFloat(actual.type))
    tolerance = {};

  size_t wrongCount = 0;
  size_t worstIndex = 0;
  std::pair<long double, long double> worst; // The share of the tolerance, then the error.
  for (size_t index = 0; index < count; ++index) {
    bool isText = actual.type == TENSORC_STRING;
    long double wanted = isText ? 0 : expected.get(index);
    long double error = isText ? actual.strings[index] != expected.strings[index]
                               : getError(actual.get(index), wanted);
    if (error == 0)
      continue;
    long double share =
        std::isinf(error) ? error : error / (tolerance.atol + tolerance.rtol * std::abs(wanted));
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
  if (tolerance.cosine)
    return judgeByCosine(actual, expected, element, *tolerance.cosine);
  if (wrongCount == 0)
    return {element};
  return {element, formatv("output '{0}': {1} of {2} elements differ; at {3}, it is {4}, not {5}",
                           actual.name, wrongCount, count, formatList(element.index),
                           element.actual, element.expected)};
}
