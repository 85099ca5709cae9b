#include "compiler/Target/Packing.h"

#include "compiler/Target/Balance.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

using namespace tensorc;

/// The coefficients, lowest first, of the product of `x - p` over all points but one.
static std::vector<double> getPolynomial(std::span<const double> points, size_t skipped) {
  std::vector<double> coefficients(points.size() + 1);
  coefficients[0] = 1;
  for (size_t i = 0; i < points.size(); ++i)
    if (i != skipped)
      for (size_t power = points.size() + 1; power-- > 0;)
        coefficients[power] =
            (power ? coefficients[power - 1] : 0) - points[i] * coefficients[power];
  return coefficients;
}

/// Of the points that are exact in binary, these amplify rounding errors the least.
static std::vector<double> choosePoints(int64_t count) {
  static const std::vector<double> positives[] = {
      {1}, {0.375, 1.25}, {0.625, 1.5}, {0.25, 0.875, 1.75}, {0.5, 1, 2}};
  std::vector<double> points(count % 2, 0.0);
  for (double p : positives[count - 3])
    points.insert(points.end(), {p, -p});
  return points;
}

WinogradTransform::WinogradTransform(int64_t tile, int64_t taps) : output(tile) {
  // Toom-Cook on these points and infinity.
  std::vector<double> points = choosePoints(tile + taps - 2);
  for (size_t i = 0; i < points.size(); ++i) {
    double p = points[i], scale = 1;
    for (double other : points)
      scale *= other == p ? 1 : p - other;
    input.push_back(getPolynomial(points, i));
    filter.emplace_back();
    for (int64_t power = 0; power < taps; ++power)
      filter.back().push_back(std::pow(p, power) / scale);
    for (int64_t power = 0; power < tile; ++power)
      output[power].push_back(std::pow(p, power));
  }
  input.push_back(getPolynomial(points, points.size()));
  filter.emplace_back(taps).back() = 1;
  for (int64_t power = 0; power < tile; ++power)
    output[power].push_back(power == tile - 1);
}

int64_t PackedLayout::getDepth() const {
  int64_t rows = 1;
  for (const StridedLoop &loop : depth)
    rows *= loop.size;
  return rows;
}

std::vector<int64_t> PackedLayout::getShape() const {
  std::vector<int64_t> shape;
  shape.reserve(batch.size() + depth.size() + 2);
  for (const StridedLoop &loop : batch)
    shape.push_back(loop.size);
  shape.push_back((columns.size + width - 1) / width);
  if (conversion == Conversion::Balance)
    return {shape.back(), BalancedRows::header + BalancedRows(getDepth()).count, width};
  if (winogradTile && depth.size() == 2) {
    int64_t taps = getWinogradGroupTaps(depth[0].size);
    shape.insert(shape.end(), {winogradTile + taps - 1, (depth[0].size + taps - 1) / taps});
  } else if (winogradTile) {
    shape.insert(shape.end(), 2, winogradTile + 2);
  }
  size_t windowLoops = !winogradTile ? 0 : depth.size() == 2 ? 1 : 2;
  for (const StridedLoop &loop : std::span(depth).subspan(windowLoops))
    shape.push_back(loop.size);
  shape.back() = (shape.back() + depthGroup * groups - 1) / (depthGroup * groups) * groups;
  shape.push_back(bits == 4 ? width * depthGroup / 2 : width * depthGroup);
  return shape;
}

int64_t PackedLayout::getPackedBytes(int64_t elementBytes) const {
  return bits == 0 ? elementBytes : (bits + 7) / 8;
}

std::vector<int64_t> PackedLayout::getKey() const {
  std::vector<int64_t> key = {
      offset,       width,          depthGroup,        bits,   winogradTile,
      columns.size, columns.stride, std::ssize(batch), groups, int64_t(conversion),
      int64_t(part)};
  for (const auto *loops : {&batch, &depth})
    for (const StridedLoop &loop : *loops)
      key.insert(key.end(), {loop.size, loop.stride});
  return key;
}

std::optional<PackedLayout> PackedLayout::fromKey(std::span<const int64_t> key) {
  constexpr size_t scalars = 11;
  if (key.size() < scalars || (key.size() - scalars) % 2 != 0 ||
      uint64_t(key[7]) >= (key.size() - scalars) / 2 ||
      uint64_t(key[9]) > uint64_t(Conversion::Balance) || key[10] != int64_t(Part::Whole))
    return std::nullopt;
  PackedLayout layout{.offset = key[0],
                      .columns = {key[5], key[6]},
                      .width = key[1],
                      .depthGroup = key[2],
                      .groups = key[8],
                      .bits = key[3],
                      .conversion = Conversion(key[9]),
                      .winogradTile = key[4]};
  for (size_t i = scalars; i < key.size(); i += 2)
    (std::ssize(layout.batch) < key[7] ? layout.batch : layout.depth)
        .push_back({key[i], key[i + 1]});
  return layout;
}

bool PackedLayout::suits(int64_t elements, int64_t elementBytes) const {
  auto isCount = [](int64_t count) { return count >= 1 && count <= INT32_MAX; };
  std::vector<StridedLoop> loops = batch;
  loops.insert(loops.end(), depth.begin(), depth.end());
  loops.push_back(columns);
  auto first = double(offset), last = first;
  for (const StridedLoop &loop : loops) {
    if (!isCount(loop.size))
      return false;
    (loop.stride < 0 ? first : last) += double(loop.size - 1) * double(loop.stride);
  }
  bool isPlain = bits == 0 && depthGroup == 1 && groups == 1;
  bool isGrouped = bits == 16
                       ? elementBytes <= 4 && (elementBytes > 1 || winogradTile)
                       : elementBytes == 1 && (bits == 8 || (bits == 4 && depthGroup % 2 == 0));
  bool isWindow = (depth.size() == 3 || (depth.size() == 4 && isPlain)) && depth[0].size == 3 &&
                  depth[1].size == 3;
  bool isLine =
      depth.size() == 2 && depth[0].size > 1 && isPlain && elementBytes == 4 && winogradTile == 4;
  bool isTransformable = isPlain ? elementBytes == 4 && (winogradTile == 2 || winogradTile == 4)
                                 : bits == 16 && depthGroup > 1 && winogradTile == 2;
  bool isBalanceable = isPlain && elementBytes == 4 && batch.empty() && !winogradTile;
  return first >= 0 && last < double(elements) && isCount(width) && isCount(depthGroup) &&
         isCount(groups) && (isPlain || isGrouped) &&
         (conversion != Conversion::Balance || isBalanceable) &&
         (!winogradTile || isLine || (isWindow && isTransformable));
}

/// The offset of each point of the loops, in order.
static std::vector<int64_t> getOffsets(std::span<const StridedLoop> loops) {
  std::vector<int64_t> offsets = {0};
  for (const StridedLoop &loop : loops) {
    std::vector<int64_t> inner;
    inner.reserve(offsets.size() * loop.size);
    for (int64_t offset : offsets)
      for (int64_t i = 0; i < loop.size; ++i)
        inner.push_back(offset + i * loop.stride);
    offsets = std::move(inner);
  }
  return offsets;
}

/// In place of an offset: a row that only completes a group.
static constexpr int64_t zeroRow = INT64_MIN;

/// Follows each run of `length` rows with `count` rows of zeros.
static std::vector<int64_t> completeGroups(std::span<const int64_t> rows, int64_t length,
                                           int64_t count) {
  std::vector<int64_t> completed;
  for (; !rows.empty(); rows = rows.subspan(length)) {
    completed.insert(completed.end(), rows.begin(), rows.begin() + length);
    completed.insert(completed.end(), count, zeroRow);
  }
  return completed;
}

template <int64_t Bytes>
static void packPanel(const char *source, std::span<const int64_t> rows, StridedLoop columns,
                      int64_t width, char *panel) {
  for (int64_t row : rows) {
    if (row == zeroRow) {
      panel = std::fill_n(panel, width * Bytes, 0);
      continue;
    }
    if (columns.stride == 1)
      std::memcpy(panel, source + row * Bytes, columns.size * Bytes);
    else
      for (int64_t column = 0; column < columns.size; ++column)
        std::memcpy(panel + column * Bytes, source + (row + column * columns.stride) * Bytes,
                    Bytes);
    if (columns.size < width)
      std::memset(panel + columns.size * Bytes, 0, (width - columns.size) * Bytes);
    panel += width * Bytes;
  }
}

/// Computes `filter * g * transpose(filter)` for `count` windows, whose taps are `count` apart.
static void transformWindows(const WinogradTransform::Matrix &filter, const float *taps,
                             int64_t count, float *transformed) {
  std::vector<double> half(3 * count);
  for (const std::vector<double> &left : filter) {
    for (int64_t i = 0; i < 3 * count; ++i)
      half[i] = left[0] * taps[i] + left[1] * taps[3 * count + i] + left[2] * taps[6 * count + i];
    for (const std::vector<double> &right : filter)
      for (int64_t i = 0; i < count; ++i)
        *transformed++ = static_cast<float>(right[0] * half[i] + right[1] * half[count + i] +
                                            right[2] * half[2 * count + i]);
  }
}

/// Computes `filter * g` for each group of `count` lines of `length` taps, which are `count` apart.
static void transformLines(const WinogradTransform::Matrix &filter, const float *taps,
                           int64_t length, int64_t count, float *transformed) {
  std::vector<double> sums(count);
  for (const std::vector<double> &row : filter)
    for (int64_t first = 0; first < length; first += std::ssize(row)) {
      std::ranges::fill(sums, 0);
      for (int64_t tap = first; tap < std::min(first + std::ssize(row), length); ++tap)
        for (int64_t i = 0; i < count; ++i)
          sums[i] += row[tap - first] * taps[tap * count + i];
      transformed = std::ranges::copy(sums, transformed).out;
    }
}

/// The bits that stand for an element in a group.
static uint16_t convertElement(const PackedLayout &layout, const char *element,
                               int64_t elementBytes) {
  using enum PackedLayout::Conversion;
  uint32_t word = 0;
  std::memcpy(&word, element, elementBytes);
  if (elementBytes < 4)
    return layout.conversion == FlipSign ? word ^ (1U << (layout.bits - 1)) : word;
  if (layout.conversion == ToF16)
    return std::bit_cast<uint16_t>(static_cast<_Float16>(std::bit_cast<float>(word)));
  constexpr uint32_t quietBit = 0x400000;
  return (std::isnan(std::bit_cast<float>(word)) ? word | quietBit
                                                 : word + 0x7fff + (word >> 16 & 1)) >>
         16;
}

/// Interleaves each group of rows of a panel. Known sizes make the usual cases vector code.
template <int64_t ElementBytes, int64_t Bits>
static void interleave(const PackedLayout &layout, std::span<const char> panel, char *packed) {
  const PackedLayout own{.bits = Bits, .conversion = layout.conversion};
  int64_t rowBytes = layout.width * ElementBytes, rows = layout.depthGroup / (Bits == 4 ? 2 : 1);
  for (; !panel.empty(); panel = panel.subspan(layout.depthGroup * rowBytes))
    for (int64_t column = 0; column < rowBytes; column += ElementBytes)
      for (int64_t row = 0; row < rows; ++row) {
        const char *element = &panel[row * rowBytes + column];
        uint16_t bits = convertElement(own, element, ElementBytes);
        if (Bits == 4)
          bits = (bits & 15) | convertElement(own, element + rows * rowBytes, ElementBytes) << 4;
        packed = std::copy_n(reinterpret_cast<const char *>(&bits), (Bits + 7) / 8, packed);
      }
}

static void interleaveRows(const PackedLayout &layout, std::span<const char> panel,
                           int64_t elementBytes, char *packed) {
  auto *function = layout.bits == 4    ? interleave<1, 4>
                   : layout.bits == 8  ? interleave<1, 8>
                   : elementBytes == 2 ? interleave<2, 16>
                                       : interleave<4, 16>;
  function(layout, panel, packed);
}

/// Transforms windows of integers that fit in a byte. Four times the result is whole, and fits in
/// 16 bits.
static void transformIntegerWindows(const PackedLayout &layout, std::span<const char> panel,
                                    int64_t elementBytes, char *packed) {
  std::vector<float> taps;
  for (size_t i = 0; i < panel.size(); i += elementBytes)
    taps.push_back(static_cast<int8_t>(panel[i]));
  int64_t count = std::ssize(taps) / 9;
  std::vector<float> transformed(16 * count);
  transformWindows(WinogradTransform(2, 3).filter, taps.data(), count, transformed.data());
  std::vector<int16_t> whole(transformed.size());
  std::ranges::transform(transformed, whole.begin(),
                         [](float x) { return static_cast<int16_t>(4 * x); });
  interleaveRows(layout, {reinterpret_cast<const char *>(whole.data()), 2 * whole.size()}, 2,
                 packed);
}

void PackedLayout::pack(const char *source, int64_t elementBytes,
                        const std::function<void(std::span<const char>)> &write) const {
  std::array packers = {packPanel<1>, packPanel<2>, packPanel<4>, packPanel<8>};
  auto *packOne = packers[std::countr_zero(uint64_t(elementBytes))];
  std::vector<int64_t> offsets = getOffsets(depth), shape = getShape();
  if (int64_t step = depthGroup * groups, rest = step > 1 ? depth.back().size % step : 0; rest != 0)
    offsets = completeGroups(offsets, depth.back().size, step - rest);
  std::vector<char> panel(offsets.size() * width * elementBytes);
  std::vector<char> converted(std::reduce(shape.begin() + std::ssize(batch) + 1, shape.end(),
                                          getPackedBytes(elementBytes), std::multiplies<>()));
  bool balances = conversion == Conversion::Balance;
  std::vector<float> rowScales = balances ? findRowScales(*this, source) : std::vector<float>();
  for (int64_t matrix : getOffsets(batch))
    for (int64_t first = 0; first < columns.size; first += width) {
      const char *start = source + (offset + matrix + first * columns.stride) * elementBytes;
      packOne(start, offsets, {std::min(width, columns.size - first), columns.stride}, width,
              panel.data());
      if (balances)
        balancePanel(rowScales, reinterpret_cast<float *>(panel.data()), width,
                     reinterpret_cast<float *>(converted.data()));
      else if (winogradTile && depthGroup > 1)
        transformIntegerWindows(*this, panel, elementBytes, converted.data());
      else if (winogradTile && depth.size() == 2)
        transformLines(WinogradTransform(winogradTile, getWinogradGroupTaps(depth[0].size)).filter,
                       reinterpret_cast<float *>(panel.data()), depth[0].size,
                       depth[1].size * width, reinterpret_cast<float *>(converted.data()));
      else if (winogradTile)
        transformWindows(WinogradTransform(winogradTile, 3).filter,
                         reinterpret_cast<float *>(panel.data()), getDepth() / 9 * width,
                         reinterpret_cast<float *>(converted.data()));
      else if (bits != 0)
        interleaveRows(*this, panel, elementBytes, converted.data());
      write(balances || winogradTile || bits != 0 ? converted : panel);
    }
}

void PackedLayout::pack(const char *source, char *packed, int64_t elementBytes) const {
  pack(source, elementBytes,
       [&](std::span<const char> panel) { packed = std::ranges::copy(panel, packed).out; });
}
