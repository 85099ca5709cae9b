// The matrix product that the blocked routines spend their time in. It has the shape of the
// compiler's own: a register tile of two vectors by six, over a packed panel.
#pragma once

#include "Operands.h"

namespace tensorc {

/// A matrix where it lies. One of the strides is 1.
template <typename T>
struct View {
  View(T *data, Index rows, Index columns, Index rowStride, Index columnStride)
      : data(data), rows(rows), columns(columns), rowStride(rowStride), columnStride(columnStride) {
  }
  View(Matrix<T> &matrix) : View(matrix.data(), matrix.rows(), matrix.cols(), 1, matrix.rows()) {}
  View(RowMajor<T> matrix) : View(matrix.data(), matrix.rows(), matrix.cols(), matrix.cols(), 1) {}

  T &operator()(Index row, Index column) const {
    return data[row * rowStride + column * columnStride];
  }
  View block(Index row, Index column, Index height, Index width) const {
    return {data + row * rowStride + column * columnStride, height, width, rowStride, columnStride};
  }
  View transpose() const { return {data, columns, rows, columnStride, rowStride}; }

  T *data;
  Index rows, columns, rowStride, columnStride;
};

#ifdef __AVX__
constexpr int vectorBytes = 32;
#else
constexpr int vectorBytes = 16;
#endif

template <typename T>
class Product {
public:
  static constexpr Index lanes = vectorBytes / sizeof(T), tileRows = 2 * lanes, tileColumns = 6;
  using Lanes [[clang::ext_vector_type(lanes), gnu::aligned(sizeof(T)), gnu::may_alias]] = T;

  /// `c += sign * a * b`.
  [[gnu::noinline]] static void add(View<T> c, T sign, View<T> a, View<T> b) {
    if (c.rowStride != 1) {
      c = c.transpose();
      a = std::exchange(b, a.transpose()).transpose();
    }
    // A block of A stays in the second cache, and a panel of B in the first.
    constexpr Index blockDepth = 256, blockRows = (192 << 10) / sizeof(T) / blockDepth;
    Index mostDepth = std::min(a.columns, blockDepth);
    Vector<T> packed((std::min(c.rows, blockRows) + tileRows + tileColumns) * mostDepth);
    for (Index k = 0; k < a.columns; k += blockDepth) {
      Index depth = std::min(a.columns - k, blockDepth);
      for (Index row = 0; row < c.rows; row += blockRows) {
        Index height = std::min(c.rows - row, blockRows);
        addBlock(c.block(row, 0, height, c.columns), sign, a.block(row, k, height, depth),
                 b.block(k, 0, depth, c.columns), packed.data());
      }
    }
  }

private:
  /// Copies up to `Height` rows, a column after the other, with zeros for those that are missing.
  template <Index Height>
  static void pack(View<T> from, T *to) {
    if (from.rows == Height && from.rowStride == 1) {
      for (Index k = 0; k < from.columns; ++k)
        std::memcpy(to + k * Height, &from(0, k), Height * sizeof(T));
      return;
    }
    if (from.rows < Height)
      std::fill_n(to, Height * from.columns, 0);
    for (Index row = 0; row < from.rows; ++row) {
#pragma clang loop vectorize(disable) unroll_count(4)
      for (Index k = 0; k < from.columns; ++k)
        to[k * Height + row] = from(row, k);
    }
  }

  static void addBlock(View<T> c, T sign, View<T> a, View<T> b, T *memory) {
    Index depth = a.columns;
    T *panels = memory + tileColumns * depth;
    for (Index row = 0; row < c.rows; row += tileRows)
      pack<tileRows>(a.block(row, 0, std::min(c.rows - row, tileRows), depth),
                     panels + row * depth);
    for (Index column = 0; column < c.columns; column += tileColumns) {
      Index width = std::min(c.columns - column, tileColumns);
      View<T> right = b.block(0, column, depth, width);
      if (width < tileColumns || right.rowStride != 1) {
        pack<tileColumns>(right.transpose(), memory);
        right = {memory, depth, tileColumns, tileColumns, 1};
      }
      for (Index row = 0; row < c.rows; row += tileRows)
        addTile(c.block(row, column, std::min(c.rows - row, tileRows), width), sign,
                panels + row * depth, right);
    }
  }

  [[gnu::always_inline]] static void addTile(View<T> c, T sign, const T *panel, View<T> b) {
    Lanes sums[tileColumns][2] = {};
#pragma unroll 2
    for (Index k = 0; k < b.rows; ++k) {
      const auto *left = reinterpret_cast<const Lanes *>(panel + k * tileRows);
#pragma unroll
      for (Index j = 0; j < tileColumns; ++j) {
        sums[j][0] += left[0] * b(k, j);
        sums[j][1] += left[1] * b(k, j);
      }
    }
    bool isWhole = c.rows == tileRows && c.columns == tileColumns;
    T spare[tileColumns * tileRows];
    View<T> to = isWhole ? c : View<T>(spare, tileRows, tileColumns, 1, tileRows);
    if (!isWhole)
      std::fill_n(spare, tileColumns * tileRows, 0);
#pragma unroll
    for (Index j = 0; j < tileColumns; ++j) {
      auto *column = reinterpret_cast<Lanes *>(to.data + j * to.columnStride);
      column[0] += sums[j][0] * sign;
      column[1] += sums[j][1] * sign;
    }
    for (Index j = 0; !isWhole && j < c.columns; ++j)
      for (Index i = 0; i < c.rows; ++i)
        c.data[j * c.columnStride + i] += spare[j * tileRows + i];
  }
};

template <typename T>
Matrix<T> multiply(View<T> a, View<T> b) {
  Matrix<T> c = Matrix<T>::Zero(a.rows, b.columns);
  Product<T>::add(c, 1, a, b);
  return c;
}

} // namespace tensorc
