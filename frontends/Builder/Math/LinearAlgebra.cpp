// A few routines are ops of their own. The rest are made of those, of matmuls and of elementwise
// ops.

#include "frontends/Builder/Math/LinearAlgebra.h"

#include "compiler/Dialect/Ops.h"
#include "frontends/Builder/Core/Broadcast.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Core/HalfFloats.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"
#include "frontends/Builder/Math/Matmul.h"
#include "frontends/Builder/Math/Reduce.h"

namespace tensorc {

static Dim getRows(const Tensor &a) { return a.shape.end()[-2]; }
static Dim getColumns(const Tensor &a) { return a.shape.back(); }
static Dim getShorterSide(const Tensor &a) { return min(getRows(a), getColumns(a)); }

static Shape join(ArrayRef<Dim> leading, ArrayRef<Dim> last) {
  return llvm::to_vector<4>(llvm::concat<const Dim>(leading, last));
}

/// `x` with `sizes` in place of its last `count` sizes.
static Tensor reshapeLast(Builder &b, const Tensor &x, size_t count, ArrayRef<Dim> sizes) {
  return reshape(b, x, join(ArrayRef(x.shape).drop_back(count), sizes));
}

static Tensor transposeIf(Builder &b, bool condition, const Tensor &a) {
  return condition ? moveAxis(b, a, a.getRank() - 1, a.getRank() - 2) : a;
}

/// Checks that `x` is of f32 or f64, of the type of `like`, and has at least `rank` axes.
static LogicalResult checkOperand(Builder &b, StringRef name, const Tensor &x, int64_t rank,
                                  const Tensor &like) {
  if (!isa<Float32Type, Float64Type>(x.elementType))
    return b.error(name + " must be float32 or float64, but is " + getTypeName(x.elementType));
  if (x.elementType != like.elementType)
    return b.error("the operands' types differ: " + getTypeName(like.elementType) + " and " +
                   getTypeName(x.elementType));
  if (x.getRank() < rank)
    return b.error(name + " must have rank " + Twine(rank) + " or more, but its shape is " +
                   toString(x.shape));
  return success(!b.hasFailed());
}

static LogicalResult checkMatrix(Builder &b, const Tensor &a) {
  return checkOperand(b, "the matrix", a, 2, a);
}

static FailureOr<Tensor> asSquare(Builder &b, const Tensor &a) {
  if (failed(checkMatrix(b, a)))
    return failure();
  b.require(eq(getRows(a), getColumns(a)),
            "the matrix must be square, but has {0} rows and {1} columns",
            {getRows(a), getColumns(a)});
  if (b.hasFailed())
    return failure();
  return b.simplify(a);
}

namespace {
/// An input of a routine, with the number of its last axes that belong to one problem.
struct RoutineInput {
  Tensor tensor;
  size_t problemRank = 2;
  ArrayRef<Dim> getBatch() const { return ArrayRef(tensor.shape).drop_back(problemRank); }
};

struct RoutineOutput {
  Shape problemShape;
  bool isInteger = false;
};
} // namespace

static const RoutineOutput statusOutput{{}, /*isInteger=*/true};

static FailureOr<Tensors> run(Builder &b, Routine routine, Type entryType,
                              ArrayRef<RoutineInput> inputs, ArrayRef<RoutineOutput> outputs) {
  Shape batch;
  for (const RoutineInput &input : inputs)
    batch = broadcastShapes(b, batch, input.getBatch());
  SmallVector<Value> operands;
  for (const RoutineInput &input : inputs) {
    ArrayRef<Dim> problem = ArrayRef(input.tensor.shape).take_back(input.problemRank);
    bool isShared = input.getBatch() != ArrayRef(batch) && product(input.getBatch()) == 1;
    if (b.hasFailed())
      return failure();
    operands.push_back(isShared ? reshape(b, input.tensor, problem).value
                                : broadcastTo(b, input.tensor, join(batch, problem)).value);
  }
  Tensors results;
  SmallVector<Value> inits;
  for (const RoutineOutput &output : outputs) {
    results.push_back(
        b.empty(join(batch, output.problemShape), output.isInteger ? b.getI32Type() : entryType));
    inits.push_back(results.back().value);
  }
  auto op = b.emit<MatrixOp>(ValueRange(inits).getTypes(), routine, operands, inits);
  for (auto [result, value] : llvm::zip(results, op.getResults()))
    result = b.wrap(value, result.elementType, result.shape);
  return results;
}

static FailureOr<Tensor> getFirst(FailureOr<Tensors> results) {
  return failed(results) ? FailureOr<Tensor>(failure()) : results->front();
}

FailureOr<Tensors> factorLu(Builder &b, const Tensor &a) {
  if (failed(checkMatrix(b, a)))
    return failure();
  return run(
      b, Routine::Lu, a.elementType, {{a}},
      {{{getRows(a), getColumns(a)}}, {{getShorterSide(a)}, /*isInteger=*/true}, statusOutput});
}

FailureOr<Tensors> factorCholesky(Builder &b, const Tensor &matrix, bool upper) {
  FailureOr<Tensor> a = asSquare(b, matrix);
  if (failed(a))
    return failure();
  FailureOr<Tensors> results =
      run(b, Routine::Cholesky, a->elementType, {{transposeIf(b, upper, *a)}},
          {{{getRows(*a), getRows(*a)}}, statusOutput});
  if (succeeded(results))
    results->front() = transposeIf(b, upper, results->front());
  return results;
}

FailureOr<Tensors> factorQr(Builder &b, const Tensor &a, bool complete) {
  if (failed(checkMatrix(b, a)))
    return failure();
  Dim inner = complete ? getRows(a) : getShorterSide(a);
  return run(b, Routine::Qr, a.elementType, {{a}},
             {{{getRows(a), inner}}, {{inner, getColumns(a)}}});
}

FailureOr<Tensors> factorSvd(Builder &b, const Tensor &a, bool fullMatrices) {
  if (failed(checkMatrix(b, a)))
    return failure();
  Dim m = getRows(a);
  Dim n = getColumns(a);
  Dim k = getShorterSide(a);
  return run(b, Routine::Svd, a.elementType, {{a}},
             {{{m, fullMatrices ? m : k}}, {{k}}, {{fullMatrices ? n : k, n}}, statusOutput});
}

FailureOr<Tensor> singularValues(Builder &b, const Tensor &a) {
  if (failed(checkMatrix(b, a)))
    return failure();
  return getFirst(
      run(b, Routine::SvdVals, a.elementType, {{a}}, {RoutineOutput{{getShorterSide(a)}}}));
}

FailureOr<Tensors> factorEigh(Builder &b, const Tensor &matrix, bool upper) {
  FailureOr<Tensor> a = asSquare(b, matrix);
  if (failed(a))
    return failure();
  Dim n = getRows(*a);
  return run(b, Routine::Eigh, a->elementType, {{transposeIf(b, upper, *a)}},
             {{{n}}, {{n, n}}, statusOutput});
}

FailureOr<Tensors> factorByStructure(Builder &b, const Tensor &a) {
  if (failed(checkMatrix(b, a)))
    return failure();
  return run(b, Routine::Factorize, a.elementType, {{a}},
             {statusOutput, {{getRows(a), getColumns(a)}}, {{getColumns(a) * 2}}});
}

/// Calls `solver` on `rhs` as a matrix, which must have as many rows as `a`. A vector gives a
/// vector.
static FailureOr<Tensor> solveFor(Builder &b, const Tensor &a, const Tensor &rhs,
                                  function_ref<FailureOr<Tensor>(const Tensor &)> solver) {
  if (failed(checkMatrix(b, a)) || failed(checkOperand(b, "the right-hand side", rhs, 1, a)))
    return failure();
  bool isVector = rhs.getRank() == 1;
  Tensor columns = isVector ? reshape(b, rhs, {rhs.shape[0], 1}) : rhs;
  b.requireEqual(getRows(a), getRows(columns), "the rows of the matrix and of the right-hand side");
  if (b.hasFailed())
    return failure();
  FailureOr<Tensor> x = solver(b.simplify(columns));
  return failed(x) || !isVector ? x : reshapeLast(b, *x, 2, getRows(*x));
}

/// Runs a routine that takes `factors` and then a right-hand side for `a`.
static FailureOr<Tensor> runSolver(Builder &b, Routine routine, const Tensor &a,
                                   SmallVector<RoutineInput, 4> factors, const Tensor &rhs) {
  return solveFor(b, a, rhs, [&](const Tensor &columns) {
    factors.push_back({columns});
    return getFirst(run(b, routine, a.elementType, factors,
                        {RoutineOutput{{getColumns(a), getColumns(columns)}}}));
  });
}

FailureOr<Tensor> solveTriangular(Builder &b, const Tensor &matrix, const Tensor &rhs,
                                  const TriangleOptions &options) {
  FailureOr<Tensor> a = asSquare(b, matrix);
  if (failed(a))
    return failure();
  Tensor triangle = transposeIf(b, options.transpose, *a);
  if (options.unitDiagonal)
    triangle = generic(b, Access(triangle), Access(b.empty(triangle.shape, a->elementType)),
                       [](ArrayRef<Scalar> x, ArrayRef<Scalar> at) {
                         return Scalars{select(at.back() == at.end()[-2], 1, x[0])};
                       })
                   .front();
  Routine routine = options.upper != options.transpose ? Routine::SolveUpper : Routine::SolveLower;
  return runSolver(b, routine, *a, {{triangle}}, rhs);
}

FailureOr<Tensor> solveWithCholesky(Builder &b, const Tensor &factor, const Tensor &rhs,
                                    bool upper) {
  return solveFor(b, factor, rhs, [&](const Tensor &columns) {
    FailureOr<Tensor> half =
        solveTriangular(b, factor, columns, {.upper = upper, .transpose = upper});
    return failed(half) ? half
                        : solveTriangular(b, factor, *half, {.upper = upper, .transpose = !upper});
  });
}

/// Checks that `x` is of int32, and has at least `rank` axes.
static LogicalResult checkIntegers(Builder &b, StringRef name, const Tensor &x, int64_t rank) {
  if (x.elementType != b.getI32Type() || x.getRank() < rank)
    return b.error(name + " must be int32 of rank " + Twine(rank) + " or more, but is " +
                   getTypeName(x.elementType) + toString(x.shape));
  return success();
}

FailureOr<Tensor> solveWithLu(Builder &b, const Tensor &factors, const Tensor &pivots,
                              const Tensor &rhs) {
  FailureOr<Tensor> lu = asSquare(b, factors);
  if (failed(lu) || failed(checkIntegers(b, "pivots", pivots, 1)))
    return failure();
  b.requireEqual(getRows(*lu), pivots.shape.back(), "the numbers of rows and of pivots");
  return runSolver(b, Routine::LuSolve, *lu, {{*lu}, {pivots, 1}}, rhs);
}

FailureOr<Tensor> solveWithFactors(Builder &b, ArrayRef<Tensor> factors, const Tensor &rhs) {
  const Tensor &packed = factors[1];
  const Tensor &aux = factors[2];
  if (failed(checkIntegers(b, "kind", factors[0], 0)) || failed(checkMatrix(b, packed)) ||
      failed(checkOperand(b, "aux", aux, 1, packed)))
    return failure();
  b.require(eq(aux.shape.back(), getColumns(packed) * 2),
            "aux has {0} entries, which is not what Factorize gives for {1} columns",
            {aux.shape.back(), getColumns(packed)});
  return runSolver(b, Routine::FactorizedSolve, packed, {{factors[0], 0}, {packed}, {aux, 1}}, rhs);
}

FailureOr<Tensor> solveWithQr(Builder &b, const Tensor &q, const Tensor &r, const Tensor &rhs) {
  return solveFor(b, q, rhs, [&](const Tensor &columns) -> FailureOr<Tensor> {
    if (failed(checkOperand(b, "R", r, 2, q)))
      return failure();
    b.requireEqual(getColumns(q), getRows(r), "the columns of Q and the rows of R");
    if (b.hasFailed())
      return failure();
    Dim k = getShorterSide(r);
    Tensor square = narrow(b, narrow(b, r, r.getRank() - 2, 0, k), r.getRank() - 1, 0, k);
    FailureOr<Tensor> x =
        matmul(b, narrow(b, q, q.getRank() - 1, 0, k), columns, {.transposeLhs = true});
    if (failed(x) || failed(x = solveTriangular(b, square, *x, {.upper = true})))
      return failure();
    // The unknowns that a wide R leaves free are zero.
    Shape before(x->getRank(), 0);
    Shape after = before;
    after.end()[-2] = getColumns(r) - k;
    return pad(b, *x, before, after);
  });
}

static FailureOr<Tensors> factorSquare(Builder &b, const Tensor &a) {
  FailureOr<Tensor> square = asSquare(b, a);
  if (failed(square))
    return failure();
  return factorLu(b, *square);
}

FailureOr<Tensors> solve(Builder &b, const Tensor &a, const Tensor &rhs) {
  FailureOr<Tensors> lu = factorSquare(b, a);
  if (failed(lu))
    return failure();
  FailureOr<Tensor> x = solveWithLu(b, (*lu)[0], (*lu)[1], rhs);
  if (failed(x))
    return failure();
  return Tensors{
      *x, broadcastTo(b, (*lu)[2], ArrayRef(x->shape).drop_back(rhs.getRank() == 1 ? 1 : 2))};
}

/// Extends a 16-bit float, and leaves other types for `checkMatrix` to judge.
static Tensor widenHalf(Builder &b, const Tensor &a) {
  return isHalf(a.elementType) ? widen(b, a) : a;
}

FailureOr<Tensors> invert(Builder &b, const Tensor &matrix) {
  FailureOr<Tensor> a = asSquare(b, widenHalf(b, matrix));
  if (failed(a))
    return failure();
  Tensor identity = generate(b, {getRows(*a), getRows(*a)}, a->elementType,
                             [](ArrayRef<Scalar> at) { return at[0] == at[1]; });
  FailureOr<Tensors> results = solve(b, *a, identity);
  if (succeeded(results))
    results->front() = convert(b, results->front(), matrix.elementType);
  return results;
}

/// Finds V S^+ `projected`, where that is U^T times some right-hand side.
static FailureOr<Tensor> applyInverseSvd(Builder &b, ArrayRef<Tensor> svd, const Tensor &projected,
                                         std::optional<double> rcond) {
  if (rcond && !(*rcond >= 0))
    return b.error("rcond must not be negative");
  Type type = projected.elementType;
  Scalar ratio = rcond ? b.scalar(*rcond, type)
                       : b.index(max(getRows(svd[0]), getColumns(svd[2]))).to(type) *
                             (type.isF32() ? 0x1p-23 : 0x1p-52);
  Dim k = svd[1].shape.back();
  Tensor values = reshapeLast(b, svd[1], 1, {k, 1});
  Tensor largest = reduce(b, values, Reduction::Max, values.getRank() - 2, /*keepDims=*/true);
  Tensor scaled = map(b, {projected, values, largest}, type, [&](ArrayRef<Scalar> x) {
    return select(x[1] <= x[2] * ratio, 0, x[0] / x[1]);
  });
  return matmul(b, narrow(b, svd[2], svd[2].getRank() - 2, 0, k), scaled, {.transposeLhs = true});
}

FailureOr<Tensor> solveWithSvd(Builder &b, ArrayRef<Tensor> svd, const Tensor &rhs,
                               std::optional<double> rcond) {
  const Tensor &u = svd[0];
  return solveFor(b, u, rhs, [&](const Tensor &columns) -> FailureOr<Tensor> {
    if (failed(checkOperand(b, "S", svd[1], 1, u)) || failed(checkOperand(b, "Vh", svd[2], 2, u)))
      return failure();
    Dim k = svd[1].shape.back();
    b.require(both(le(k, getColumns(u)), le(k, getRows(svd[2]))),
              "S has {0} values, but U has {1} columns and Vh has {2} rows",
              {k, getColumns(u), getRows(svd[2])});
    if (b.hasFailed())
      return failure();
    FailureOr<Tensor> projected =
        matmul(b, narrow(b, u, u.getRank() - 1, 0, k), columns, {.transposeLhs = true});
    return failed(projected) ? projected : applyInverseSvd(b, svd, *projected, rcond);
  });
}

FailureOr<Tensor> solveLeastSquares(Builder &b, const Tensor &a, const Tensor &rhs,
                                    std::optional<double> rcond) {
  FailureOr<Tensors> svd = factorSvd(b, a, /*fullMatrices=*/false);
  if (failed(svd))
    return failure();
  return solveWithSvd(b, *svd, rhs, rcond);
}

FailureOr<Tensors> pseudoInvert(Builder &b, const Tensor &a, std::optional<double> rcond) {
  FailureOr<Tensors> svd = factorSvd(b, a, /*fullMatrices=*/false);
  if (failed(svd))
    return failure();
  FailureOr<Tensor> x = applyInverseSvd(b, *svd, transposeIf(b, true, svd->front()), rcond);
  if (failed(x))
    return failure();
  return Tensors{*x, svd->back()};
}

/// Numbers along the last axis whose product is the determinant.
static FailureOr<Tensor> getSignedPivots(Builder &b, const Tensor &a) {
  FailureOr<Tensors> lu = factorSquare(b, widenHalf(b, a));
  if (failed(lu))
    return failure();
  const Tensor &pivots = (*lu)[1];
  return generate(b, pivots.shape, lu->front().elementType, [&](ArrayRef<Scalar> at) {
    Scalars diagonal(at);
    diagonal.push_back(at.back());
    Scalar entry = b.extract(lu->front(), diagonal);
    return select(b.extract(pivots, at).toIndex() == at.back() + 1, entry, -entry);
  });
}

/// The sign and the logarithm of the magnitude of the products along the last axis.
static Tensors multiplyInLogarithms(Builder &b, const Tensor &factors) {
  int64_t axis = factors.getRank() - 1;
  Tensor signs =
      map(b, factors, [](const Scalar &x) { return select(x > 0, 1, select(x < 0, -1, x)); });
  Tensor logarithms = map(b, factors, [](const Scalar &x) { return log(abs(x)); });
  Tensor sign = reduce(b, signs, Reduction::Product, axis, /*keepDims=*/false);
  return {map(b, sign, [](const Scalar &x) { return select(x == 0, 0, x); }),
          reduce(b, logarithms, Reduction::Sum, axis, /*keepDims=*/false)};
}

FailureOr<Tensors> logDeterminant(Builder &b, const Tensor &a) {
  FailureOr<Tensor> pivots = getSignedPivots(b, a);
  if (failed(pivots))
    return failure();
  Tensors parts = multiplyInLogarithms(b, *pivots);
  return Tensors{convert(b, parts[0], a.elementType), convert(b, parts[1], a.elementType)};
}

FailureOr<Tensor> determinant(Builder &b, const Tensor &a) {
  FailureOr<Tensor> pivots = getSignedPivots(b, a);
  if (failed(pivots))
    return failure();
  Tensor wide = convert(b, *pivots, b.getF64Type());
  Tensor direct = reduce(b, wide, Reduction::Product, wide.getRank() - 1, /*keepDims=*/false);
  // The product of up to six f32 stays in the range of f64.
  if (!a.elementType.isF64() && b.proves(le(wide.shape.back(), 6)))
    return map(b, direct, a.elementType,
               [](ArrayRef<Scalar> x) { return select(x[0] == 0, 0, x[0]); });
  // The product is the more accurate, unless a partial product has left the range.
  Tensors parts = multiplyInLogarithms(b, wide);
  return map(b, {direct, parts[0], parts[1]}, a.elementType, [](ArrayRef<Scalar> x) {
    Scalar estimate = x[1] * exp(x[2]);
    return select(abs(x[0] - estimate) < abs(estimate) * 1e-10, x[0], estimate);
  });
}

FailureOr<Tensor> cross(Builder &b, const Tensor &lhs, const Tensor &rhs, int64_t axis) {
  if (failed(checkOperand(b, "A", lhs, 1, lhs)) || failed(checkOperand(b, "B", rhs, 1, lhs)))
    return failure();
  int64_t rank = std::max(lhs.getRank(), rhs.getRank());
  FailureOr<int64_t> position = b.normalizeAxis(axis, rank);
  if (failed(position))
    return failure();
  for (const Tensor &x : {lhs, rhs}) {
    int64_t own = *position - (rank - x.getRank());
    Dim size = own < 0 ? Dim(1) : x.shape[own];
    b.require(eq(size, 3), "vectors must have 3 components, but have {0}", {size});
  }
  Shape shape = broadcastShapes(b, lhs.shape, rhs.shape);
  if (b.hasFailed())
    return failure();
  Tensor u = broadcastTo(b, lhs, shape);
  Tensor v = broadcastTo(b, rhs, shape);
  return generate(b, shape, lhs.elementType, [&](ArrayRef<Scalar> at) {
    auto component = [&](const Tensor &x, int64_t step) {
      Scalars shifted(at);
      Scalar next = at[*position] + step;
      shifted[*position] = select(next < 3, next, next - 3);
      return b.extract(x, shifted);
    };
    Scalar first = component(u, 1) * component(v, 2);
    return first - component(u, 2) * component(v, 1);
  });
}

} // namespace tensorc
