// Lays weights out in the order in which the micro-kernel reads them. Plain C++, free of MLIR.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

namespace tensorc {

/// One loop over a constant's elements.
struct StridedLoop {
  int64_t size = 1;
  int64_t stride = 0;
  bool operator==(const StridedLoop &) const = default;
};

/// The layout `[batch...][panel][depth...][width]`: the columns are cut into panels of `width`,
/// and the last panel is filled with zeros.
struct PackedLayout {
  int64_t offset = 0;
  std::vector<StridedLoop> batch;
  StridedLoop columns;
  std::vector<StridedLoop> depth;
  int64_t width = 0;
  /// So many rows that follow each other along the last of `depth` are interleaved, as
  /// `[width][depthGroup]`. Rows of zeros complete the last group.
  int64_t depthGroup = 1;
  /// The groups in one step of the micro-kernel. Rows of zeros complete the last step too.
  int64_t groups = 1;
  /// The bits of each element of a group: 4, 8 or 16. 0 to keep the elements as they are. With 4,
  /// the first half of a group has the low nibbles, and the second half the high ones.
  int64_t bits = 0;
  /// What is done to each element on the way. Integers otherwise keep their low bits. Balanced
  /// floats have the panels of Balance.h.
  enum class Conversion : uint8_t {
    None,
    FlipSign,
    ToF16,
    ToBf16,
    Balance
  } conversion = Conversion::None;
  /// Which of the three arrays of Overflow.h is meant, if the weights are split. Balanced
  /// ones come with the scale of each row, and then with 1 for each row that starts a pair.
  enum class Part : uint8_t { Whole, Fitting, Excess, ExcessIndex, RowScales } part = Part::Whole;
  /// When not 0, `depth` is a window and the channels, and the window is replaced by its Winograd
  /// transform for output tiles of this side. A 3x3 window becomes a square of points, and a line
  /// of taps becomes `[point][group]`.
  int64_t winogradTile = 0;

  int64_t getDepth() const;
  std::vector<int64_t> getShape() const;
  /// The bytes of each element of that shape.
  int64_t getPackedBytes(int64_t elementBytes) const;
  /// Numbers that differ for any other layout.
  std::vector<int64_t> getKey() const;
  static std::optional<PackedLayout> fromKey(std::span<const int64_t> key);
  /// Whether it can be applied to a constant of so many elements.
  bool suits(int64_t elements, int64_t elementBytes) const;
  /// Packs the whole weights, whatever `part` says, a panel at a time. `source` may be unaligned.
  void pack(const char *source, int64_t elementBytes,
            const std::function<void(std::span<const char>)> &write) const;
  void pack(const char *source, char *packed, int64_t elementBytes) const;
  bool operator==(const PackedLayout &) const = default;
};

/// The matrices of Winograd's F(tile, taps): `y = output * ((filter * g) . (input * x))`.
struct WinogradTransform {
  using Matrix = std::vector<std::vector<double>>;
  WinogradTransform(int64_t tile, int64_t taps);
  Matrix input, filter, output;
};

/// The taps that are transformed together, of a filter along one axis. More would lose accuracy.
inline int64_t getWinogradGroupTaps(int64_t taps) { return taps <= 5 ? taps : 4; }

} // namespace tensorc
