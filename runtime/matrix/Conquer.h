// The eigenvectors of a tridiagonal matrix, and the singular vectors of a bidiagonal one, by divide
// and conquer. Two halves that have been solved differ from their whole by one vector `z`, so the
// whole's vectors are theirs times those of a secular problem.
#pragma once

#include "Product.h"
#include "Secular.h"

namespace tensorc {

/// Rotates `height` rows of columns `i` and `j`, as it takes to turn `(a, b)` into `(length, 0)`.
template <typename T>
[[gnu::noinline]] void rotate(Matrix<T> &vectors, Index row, Index height, Index i, Index j,
                              double a, double b) {
  // Subnormal numbers have too few digits for a length.
  double largest = std::max(std::abs(a), std::abs(b)),
         length = std::hypot(a / largest, b / largest);
  Eigen::JacobiRotation<T> rotation(static_cast<T>(a / largest / length),
                                    static_cast<T>(-b / largest / length));
  vectors.middleRows(row, height).applyOnTheRight(i, j, rotation);
}

/// Joins the solutions in columns `first` to `end` of `right`, and of `left` for an SVD.
template <typename T>
class Join {
public:
  /// The second half starts at `middle`. In an SVD, `right` has one more row than there are values,
  /// and the value before `middle` is the 0 that stands for the row between the halves.
  Join(Vector<double> &values, Matrix<T> *left, Matrix<T> &right, Index first, Index middle,
       Index end)
      : values(values.data() + first), left(left), right(right), first(first), half(middle - first),
        size(end - first), kept(size), reach(size) {
    for (Index i = 0; i < size; ++i)
      reach[i] = i < half ? Top : Bottom;
    if (left)
      reach[half - 1] = Both;
  }

  [[gnu::noinline]] void run(Secular::Array z) {
    double norm = Eigen::Map<Secular::Array>(values, size).abs().maxCoeff();
    norm = std::max(norm, left ? z.abs().maxCoeff() : z.square().sum());
    if (norm == 0)
      return;
    z /= left ? norm : std::sqrt(norm);
    deflate(z, norm);
    if (count == 0)
      return;
    Secular::Array poles(count), keptZ(count);
    for (Index i = 0; i < count; ++i) {
      poles[i] = values[kept[i]] / norm;
      keptZ[i] = z[kept[i]];
    }
    Secular secular(poles, keptZ, /*squares=*/left != nullptr);
    for (Index j = 0; j < count; ++j)
      values[kept[j]] = secular.getValue(j) * norm;
    combine(right, secular, nullptr);
    if (left)
      combine(*left, secular, &poles);
  }

private:
  /// The rows in which a column is not zero.
  enum Reach : uint8_t { Top = 1, Both = 3, Bottom = 2 };

  Index getHeight(const Matrix<T> &vectors) const { return size + (left && &vectors == &right); }

  /// Lists the columns that must change, by ascending value. One whose `z` is negligible need not,
  /// and of two with the same value, a rotation makes one such.
  [[gnu::noinline]] void deflate(Secular::Array &z, double norm) {
    constexpr double tolerance = 2 * std::numeric_limits<T>::epsilon();
    double scale = left ? 1 : std::sqrt(z.square().sum());
    std::iota(kept.data(), kept.data() + size, 0);
    auto isJoint = [&](Index i) { return left && i == half - 1; };
    std::sort(kept.data(), kept.data() + size, [&](Index a, Index b) {
      return std::tuple(!isJoint(a), values[a], a) < std::tuple(!isJoint(b), values[b], b);
    });
    for (Index position = 0; position < size; ++position) {
      Index i = kept[position], before = kept[std::max<Index>(count, 1) - 1];
      if (std::abs(z[i]) * scale <= tolerance) {
        if (!isJoint(i))
          continue;
        z[i] = tolerance;
      }
      if (count == 0 || (values[i] - values[before]) / norm > tolerance) {
        kept[count++] = i;
        continue;
      }
      rotate(right, first, getHeight(right), first + before, first + i, z[before], z[i]);
      if (left && !isJoint(before))
        rotate(*left, first, size, first + before, first + i, z[before], z[i]);
      z[before] = std::hypot(z[before], z[i]);
      reach[before] |= reach[i];
    }
  }

  /// Multiplies the kept columns by the secular problem's vectors, which with `poles` are its left
  /// ones. Each half of the rows skips the columns that do not reach it.
  [[gnu::noinline]] void combine(Matrix<T> &vectors, Secular &secular,
                                 const Secular::Array *poles) {
    Index height = getHeight(vectors), next = 0;
    Vector<Index> order(count);
    Index ends[4] = {};
    for (Reach group : {Top, Both, Bottom}) {
      for (Index i = 0; i < count; ++i)
        if (reach[kept[i]] == group)
          order[next++] = i;
      ends[group] = next;
    }
    Matrix<T> old(height, count), factors(count, count);
    for (Index j = 0; j < count; ++j) {
      old.col(j) = vectors.col(first + kept[order[j]]).segment(first, height);
      Secular::Array vector = secular.getVector(j);
      if (poles) {
        vector *= *poles;
        vector[0] = -1;
      }
      double scale = 1 / std::sqrt(vector.square().sum());
      for (Index i = 0; i < count; ++i)
        factors(i, j) = static_cast<T>(vector[order[i]] * scale);
    }
    auto combineRows = [&](Index row, Index rows, Index begin, Index end) {
      Matrix<T> part = multiply(View<T>(old).block(row, begin, rows, end - begin),
                                View<T>(factors).block(begin, 0, end - begin, count));
      for (Index j = 0; j < count; ++j)
        vectors.col(first + kept[j]).segment(first + row, rows) = part.col(j);
    };
    combineRows(0, half, 0, ends[Both]);
    combineRows(half, height - half, ends[Top], count);
  }

  double *values;
  Matrix<T> *left;
  Matrix<T> &right;
  Index first, half, size;
  /// The first `count` entries are the columns that change.
  Vector<Index> kept;
  Index count = 0;
  Vector<uint8_t> reach;
};

/// Turns the diagonal `d` into the eigenvalues, in any order, and the identity `q` into their
/// vectors. `e` holds the entries beside the diagonal.
template <typename T>
void conquerTridiagonal(Vector<double> &d, const Vector<double> &e, Matrix<T> &q, Index first,
                        Index end) {
  if (end - first < 2)
    return;
  Index middle = (first + end) / 2;
  double link = e[middle - 1], root = std::sqrt(std::abs(link));
  d[middle - 1] -= std::abs(link);
  d[middle] -= std::abs(link);
  conquerTridiagonal(d, e, q, first, middle);
  conquerTridiagonal(d, e, q, middle, end);
  Secular::Array z(end - first);
  for (Index j = first; j < end; ++j)
    z[j - first] = j < middle ? root * q(middle - 1, j) : std::copysign(root, link) * q(middle, j);
  Join<T>(d, nullptr, q, first, middle, end).run(std::move(z));
}

/// Likewise for rows `first` to `end` of an upper bidiagonal matrix, which span one column more. So
/// does `v`, and its column `end` becomes the vector that those rows take to zero.
template <typename T>
void conquerBidiagonal(Vector<double> &d, const Vector<double> &e, Matrix<T> &u, Matrix<T> &v,
                       Index first, Index end) {
  if (first == end)
    return;
  Index joint = (first + end) / 2, size = end - first;
  conquerBidiagonal(d, e, u, v, first, joint);
  conquerBidiagonal(d, e, u, v, joint + 1, end);
  Secular::Array z(size);
  for (Index j = first; j < end; ++j)
    z[j - first] = j <= joint ? d[joint] * v(joint, j) : e[joint] * v(joint + 1, j);
  if (double last = e[joint] * v(joint + 1, end); last != 0) {
    rotate(v, first, size + 1, joint, end, z[joint - first], last);
    z[joint - first] = std::hypot(z[joint - first], last);
  }
  d[joint] = 0;
  Join<T>(d, &u, v, first, joint + 1, end).run(std::move(z));
}

} // namespace tensorc
