// The routines agree with those of runtime/matrix on pivots, on `info`, and on what fails.

#include "compiler/Matrix/Unrolled.h"

#include "compiler/Matrix/Steps.h"

using namespace tensorc;
using namespace tensorc::unrolled;

UnrolledMatrix UnrolledMatrix::identity(int64_t rows, int64_t columns, Formula like) {
  UnrolledMatrix result(rows, columns, like.like(0));
  for (int64_t i = 0; i < std::min(rows, columns); ++i)
    result(i, i) = like.like(1);
  return result;
}

UnrolledMatrix UnrolledMatrix::transposed() const {
  UnrolledMatrix result(columns, rows, entries.front());
  for (int64_t row = 0; row < rows; ++row)
    for (int64_t column = 0; column < columns; ++column)
      result(column, row) = (*this)(row, column);
  return result;
}

static UnrolledMatrix getTriangle(UnrolledMatrix a, bool isLower) {
  for (int64_t i = 0; i < a.rows; ++i)
    for (int64_t j = 0; j < i; ++j)
      (isLower ? a(j, i) : a(i, j)) = a(0).like(0);
  return a;
}

static Formula isFinite(const UnrolledMatrix &a) {
  Formula all = abs(a(0)) < INFINITY;
  for (Formula entry : llvm::drop_begin(a.entries))
    all = all & (abs(entry) < INFINITY);
  return all;
}

static Formula isInvertibleTriangle(const UnrolledMatrix &a) {
  Formula all = isFinite(a);
  for (int64_t i = 0; i < a.rows; ++i)
    all = all & (a(i, i) != 0);
  return all;
}

static UnrolledMatrix nanUnless(Formula isValid, UnrolledMatrix a) {
  for (Formula &entry : a.entries)
    entry = select(isValid, entry, NAN);
  return a;
}

/// `info` as an output. It is 1 for a matrix that is not finite.
static UnrolledMatrix report(Formula finite, Formula info) {
  return {1, 1, select(finite, info, 1)};
}

/// Divides `a` by a power of two near its largest entry, so that sums of squares neither overflow
/// nor vanish. Returns that divisor.
static Formula normalize(UnrolledMatrix &a) {
  Formula largest = abs(a(0));
  for (Formula entry : llvm::drop_begin(a.entries))
    largest = select(abs(entry) > largest, abs(entry), largest);
  Type real = cast<VectorType>(largest.getType()).getElementType();
  Type integer = IntegerType::get(real.getContext(), real.getIntOrFloatBitWidth());
  Formula power =
      (largest.bitcast(integer) & largest.like(INFINITY).bitcast(integer)).bitcast(real);
  Formula unit = select(power > 0, power, select(largest > 0, largest, 1));
  for (Formula &entry : a.entries)
    entry = entry / unit;
  return unit;
}

static UnrolledMatrix scale(UnrolledMatrix a, Formula factor) {
  for (Formula &entry : a.entries)
    entry = entry * factor;
  return a;
}

/// Swaps row `row` with the row that `pivot` names, counting from 1. That is one of those from
/// `first` on.
static void swapRows(UnrolledMatrix &a, int64_t row, Formula pivot, int64_t first) {
  for (int64_t other = first; other < a.rows; ++other) {
    if (other == row)
      continue;
    Formula isPivot = pivot == other + 1;
    for (int64_t column = 0; column < a.columns; ++column)
      swapIf(isPivot, a(row, column), a(other, column));
  }
}

/// Sorts `keys`, and the columns of `followers` with them.
static void sortColumns(UnrolledMatrix &keys, bool descending,
                        ArrayRef<UnrolledMatrix *> followers) {
  for (int64_t end = keys.rows - 1; end > 0; --end) {
    for (int64_t i = 0; i < end; ++i) {
      Formula isMisplaced = descending ? keys(i) < keys(i + 1) : keys(i) > keys(i + 1);
      swapIf(isMisplaced, keys(i), keys(i + 1));
      for (UnrolledMatrix *follower : followers)
        for (int64_t row = 0; row < follower->rows; ++row)
          swapIf(isMisplaced, (*follower)(row, i), (*follower)(row, i + 1));
    }
  }
}

static UnrolledMatrices lu(UnrolledMatrix a) {
  Formula finite = isFinite(a);
  Formula info = getInteger(a(0), 0);
  UnrolledMatrix pivots(std::min(a.rows, a.columns), 1, info);
  for (int64_t k = 0; k < pivots.rows; ++k) {
    Formula largest = abs(a(k, k));
    pivots(k) = info.like(k + 1);
    for (int64_t row = k + 1; row < a.rows; ++row) {
      Formula isLarger = finite & (abs(a(row, k)) > largest);
      largest = select(isLarger, abs(a(row, k)), largest);
      pivots(k) = select(isLarger, row + 1, pivots(k));
    }
    swapRows(a, k, pivots(k), k);
    Formula isZero = largest == 0;
    info = select(isZero & (info == 0), k + 1, info);
    Formula divisor = select(isZero, 1, a(k, k));
    for (int64_t row = k + 1; row < a.rows; ++row) {
      a(row, k) = a(row, k) / divisor;
      for (int64_t column = k + 1; column < a.columns; ++column)
        a(row, column) = a(row, column) - a(row, k) * a(k, column);
    }
  }
  return {nanUnless(finite, a), pivots, report(finite, info)};
}

static void substitute(const UnrolledMatrix &a, UnrolledMatrix &b, bool isLower,
                       bool hasUnitDiagonal = false) {
  auto rowAt = [&](int64_t step) { return isLower ? step : a.rows - 1 - step; };
  for (int64_t step = 0; step < a.rows; ++step) {
    int64_t row = rowAt(step);
    for (int64_t column = 0; column < b.columns; ++column) {
      for (int64_t solved = 0; solved < step; ++solved)
        b(row, column) = b(row, column) - a(row, rowAt(solved)) * b(rowAt(solved), column);
      if (!hasUnitDiagonal)
        b(row, column) = b(row, column) / a(row, row);
    }
  }
}

static UnrolledMatrix luSolve(const UnrolledMatrix &lu, const UnrolledMatrix &pivots,
                              UnrolledMatrix b) {
  Formula isValid = isInvertibleTriangle(lu);
  for (int64_t k = 0; k < lu.rows; ++k) {
    isValid = isValid & (pivots(k) > 0) & (pivots(k) <= lu.rows);
    swapRows(b, k, pivots(k), 0);
  }
  substitute(lu, b, /*isLower=*/true, /*hasUnitDiagonal=*/true);
  substitute(lu, b, /*isLower=*/false);
  return nanUnless(isValid, b);
}

static UnrolledMatrix solveTriangular(const UnrolledMatrix &a, UnrolledMatrix b, bool isLower) {
  substitute(a, b, isLower);
  return nanUnless(isInvertibleTriangle(getTriangle(a, isLower)), b);
}

static UnrolledMatrices cholesky(UnrolledMatrix a) {
  Formula finite = isFinite(a);
  Formula info = getInteger(a(0), 0);
  for (int64_t k = 0; k < a.rows; ++k) {
    info = select(~(a(k, k) > 0) & (info == 0), k + 1, info);
    a(k, k) = sqrt(a(k, k));
    for (int64_t row = k + 1; row < a.rows; ++row) {
      a(row, k) = a(row, k) / a(k, k);
      for (int64_t column = k + 1; column <= row; ++column)
        a(row, column) = a(row, column) - a(row, k) * a(column, k);
    }
  }
  return {nanUnless(finite & (info == 0), a), report(finite, info)};
}

static UnrolledMatrices qr(UnrolledMatrix a, int64_t r) {
  Formula finite = isFinite(a);
  Formula unit = normalize(a);
  UnrolledMatrix q = factorQr(a, r);
  a.rows = r;
  a.entries.erase(a.entries.begin() + r * a.columns, a.entries.end());
  return {nanUnless(finite, q), nanUnless(finite, scale(a, unit))};
}

/// One-sided Jacobi on a matrix that is not wide. Gives S, and unless `uColumns` is 0, U and V.
static UnrolledMatrices decompose(UnrolledMatrix a, int64_t uColumns) {
  Formula finite = isFinite(a);
  Formula unit = normalize(a);
  UnrolledMatrix v = UnrolledMatrix::identity(uColumns ? a.columns : 0, a.columns, unit);
  orthogonalizeColumns(a, v);
  UnrolledMatrix values(a.columns, 1, unit.like(0));
  for (int64_t column = 0; column < a.columns; ++column) {
    for (int64_t row = 0; row < a.rows; ++row)
      values(column) = values(column) + a(row, column) * a(row, column);
    values(column) = sqrt(values(column)) * unit;
  }
  sortColumns(values, /*descending=*/true, {&a, &v});
  if (!uColumns)
    return {nanUnless(finite, values)};
  // Dividing the columns by their lengths would fail for those that are zero. QR completes them.
  UnrolledMatrix u = factorQr(a, uColumns);
  for (int64_t column = 0; column < a.columns; ++column)
    for (int64_t row = 0; row < a.rows; ++row)
      u(row, column) = select(a(column, column) < 0, -u(row, column), u(row, column));
  return {nanUnless(finite, values), nanUnless(finite, u), nanUnless(finite, v)};
}

static UnrolledMatrices svd(const UnrolledMatrix &a, int64_t r, int64_t s) {
  bool isWide = a.rows < a.columns;
  UnrolledMatrices parts = isWide ? decompose(a.transposed(), s) : decompose(a, r);
  return {parts[isWide ? 2 : 1], parts[0], parts[isWide ? 1 : 2].transposed(),
          report(isFinite(a), getInteger(a(0), 0))};
}

static UnrolledMatrices eigh(UnrolledMatrix a) {
  Formula finite = isFinite(a);
  Formula unit = normalize(a);
  UnrolledMatrix v = UnrolledMatrix::identity(a.rows, a.rows, unit);
  diagonalize(a, v);
  UnrolledMatrix values(a.rows, 1, unit);
  for (int64_t i = 0; i < a.rows; ++i)
    values(i) = a(i, i) * unit;
  sortColumns(values, /*descending=*/false, &v);
  return {nanUnless(finite, values), nanUnless(finite, v), report(finite, getInteger(unit, 0))};
}

UnrolledMatrices tensorc::unrollRoutine(Routine routine, const UnrolledMatrices &inputs, int64_t r,
                                        int64_t s) {
  const UnrolledMatrix &a = inputs.front();
  switch (routine) {
  case Routine::Lu:
    return lu(a);
  case Routine::LuSolve:
    return {luSolve(a, inputs[1], inputs[2])};
  case Routine::Cholesky:
    return cholesky(getTriangle(a, /*isLower=*/true));
  case Routine::SolveLower:
  case Routine::SolveUpper:
    return {solveTriangular(a, inputs[1], routine == Routine::SolveLower)};
  case Routine::Qr:
    return qr(a, r);
  case Routine::Svd:
    return svd(a, r, s);
  case Routine::SvdVals:
    return decompose(a.rows < a.columns ? a.transposed() : a, 0);
  case Routine::Eigh:
    return eigh(getTriangle(a, /*isLower=*/true));
  case Routine::Factorize:
  case Routine::FactorizedSolve:
    break;
  }
  llvm_unreachable("each matrix of a batch may take another path");
}
