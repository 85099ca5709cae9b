// Lays weights out in the order in which the micro-kernel reads them. Plain C++, free of MLIR.
#pragma once

#include <compare>
#include <cstdint>
#include <vector>

namespace tensorc {

/// One loop over a constant's elements.
struct Walk {
  int64_t size = 1;
  int64_t stride = 0;
  auto operator<=>(const Walk &) const = default;
};

/// The layout `[batch...][panel][depth...][width]`: the columns are cut into panels of `width`,
/// and the last panel is filled with zeros.
struct PackedLayout {
  /// How two rows that follow each other along the last of `depth` are stored.
  enum class Rows : uint8_t {
    Apart,
    /// Integers side by side, as `[width][2]`, in one byte or two each.
    PairedBytes,
    PairedHalves,
    /// In the low and the high four bits of a byte.
    Nibbles,
  };

  int64_t offset = 0;
  std::vector<Walk> batch;
  Walk columns;
  std::vector<Walk> depth;
  int64_t width = 0;
  Rows rows = Rows::Apart;
  /// When not 0, `depth` is a 3x3 window and the channels, and the window is replaced by its
  /// Winograd transform for output tiles of this side.
  int64_t winogradTile = 0;

  std::vector<int64_t> getShape() const;
  int64_t getPackedBytes(int64_t elementBytes) const;
  /// `source` may be unaligned.
  void pack(const char *source, char *packed, int64_t elementBytes) const;
  auto operator<=>(const PackedLayout &) const = default;
};

/// The matrices of Winograd's F(tile, 3): `y = output * ((filter * g) . (input * x))`.
struct WinogradTransform {
  using Matrix = std::vector<std::vector<double>>;
  explicit WinogradTransform(int64_t tile);
  Matrix input, filter, output;
};

} // namespace tensorc
