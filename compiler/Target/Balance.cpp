#include "compiler/Target/Balance.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

using namespace tensorc;

/// The power of two nearest to `x`, with an exponent in this range. That of NaN is the least.
static double roundToPower(double x, int least, int most) {
  return std::ldexp(1, x > 0 ? std::clamp(std::ilogb(x * std::sqrt(2.0)), least, most) : least);
}

std::vector<float> tensorc::findRowScales(PackedLayout layout, const char *source) {
  layout.conversion = PackedLayout::Conversion::None;
  int64_t width = layout.width;
  // For each row and each place in a panel: its shares of the columns' magnitudes.
  std::vector<float> shares(layout.getDepth() * width), inverses(width);
  std::vector<double> totals(width);
  layout.pack(source, sizeof(float), [&](std::span<const char> bytes) {
    const auto *panel = reinterpret_cast<const float *>(bytes.data());
    std::ranges::fill(totals, 0);
    for (size_t row = 0; row < shares.size(); row += width)
      for (int64_t i = 0; i < width; ++i)
        totals[i] += std::abs(panel[row + i]);
    std::ranges::transform(totals, inverses.begin(),
                           [](double total) { return float(1 / std::max(total, 0x1p-120)); });
    for (size_t row = 0; row < shares.size(); row += width)
      for (int64_t i = 0; i < width; ++i)
        shares[row + i] += std::max(panel[row + i] != 0 ? 0x1p-120F : 0.0F,
                                    std::abs(panel[row + i]) * inverses[i]);
  });
  std::vector<float> scales;
  for (auto row = shares.begin(); row != shares.end(); row += width)
    scales.push_back(std::accumulate(row, row + width, 0.0F));
  // Most rows are about alike, and the middle one keeps them all on one side of the rounding.
  std::vector<float> sorted = scales;
  std::ranges::sort(sorted);
  double middle = std::max<double>(sorted[sorted.size() / 2], 0x1p-120);
  double unit = middle * roundToPower(sorted.back() / middle, 0, 200);
  for (size_t k = 0; k < scales.size(); ++k)
    if (scales[k] != 0)
      scales[k] = float(roundToPower(scales[k] / unit, -60, 0)) *
                  (k % (2 * BalancedRows::step) == 0 ? -1.0F : 1.0F);
  return scales;
}

/// Whether crossing leaves a column's error about that of the usual sum, whichever elements A has.
/// A sum over faint elements alone would drown, and one over integers would not stay exact.
static bool mayCross(const float *panel, const float *scales, int64_t depth, int64_t width) {
  std::vector<int32_t> faint(width), absent(width), fine(width), finer(width);
  for (int64_t k = 0; k < depth; ++k)
    for (int64_t i = 0; i < width; ++i) {
      float magnitude = std::abs(panel[k * width + i]);
      faint[i] += magnitude < 0x1p-6F;
      absent[i] += magnitude < 0x1p-14F;
      fine[i] += magnitude + 0x1p13F - 0x1p13F != magnitude;
      finer[i] += magnitude + 0x1p7F - 0x1p7F != magnitude;
    }
  for (int64_t i = 0; i < width; ++i)
    if (scales[i] != 0 && (faint[i] > depth / 4 || absent[i] > 1 + depth / 128 || fine[i] == 0))
      return false;
  return std::ranges::max(finer) != 0;
}

void tensorc::balancePanel(std::span<const float> rowScales, const float *panel, int64_t width,
                           float *balanced) {
  int64_t depth = std::ssize(rowScales);
  BalancedRows rows(depth);
  auto getRow = [&](int64_t k) { return balanced + (rows.header + k) * width; };
  float *scales = balanced, *verdict = balanced + width;
  auto getInverse = [&](int64_t k) { return rowScales[k] != 0 ? 1.0 / rowScales[k] : 0; };
  std::fill(getRow(depth), getRow(rows.count), 0.0F);

  std::vector<double> squares(width), inverses(width);
  for (int64_t k = 0; k < depth; ++k)
    for (double inverse = getInverse(k); int64_t i : std::views::iota(0, width))
      squares[i] += (panel[k * width + i] * inverse) * (panel[k * width + i] * inverse);
  bool isBalanced = true;
  for (int64_t i = 0; i < width; ++i) {
    double typical = std::sqrt(squares[i] / double(depth));
    // With the scales of A's rows, these stay within the range of an f32.
    double scale = std::isfinite(typical) ? roundToPower(typical, -80, 40) : 1;
    isBalanced &= typical == 0 || (typical > scale / 2 && typical < scale * 2);
    inverses[i] = 1 / scale;
    scales[i] = typical == 0 ? 0 : float(scale);
  }
  // Where A is multiplied by 0, any weight will do. Those are kept from passing for faint ones.
  for (int64_t k = 0; k < depth; ++k)
    for (double inverse = getInverse(k); int64_t i : std::views::iota(0, width))
      getRow(k)[i] = inverse == 0 ? 0.125F : float(panel[k * width + i] * inverse * inverses[i]);

  std::vector<double> pairs(width);
  for (int64_t k = 0; k < depth; k += BalancedRows::step)
    for (int64_t i = 0; i < width; ++i)
      pairs[i] += double(getRow(k)[i]) * getRow(k + 1)[i];
  auto isSmall = [&](double sum) {
    return sum * sum <= pairSumLimit * pairSumLimit * double(depth);
  };
  std::fill_n(verdict, width,
              isBalanced && std::ranges::all_of(pairs, isSmall) &&
                  mayCross(getRow(0), scales, depth, width));
  if (*verdict == 0)
    return;
  std::ranges::transform(pairs, getRow(rows.rhsStep), [](double sum) { return float(-sum); });
  std::fill_n(getRow(rows.rhsStep + 1), width, 1.0F);
}
