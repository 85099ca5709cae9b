// Support vector machines, as LIBSVM defines them.
#pragma once

#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

struct SvmKernel {
  enum class Kind : uint8_t { Linear, Polynomial, Radial, Sigmoid };
  Kind kind = Kind::Linear;
  double gamma = 0;
  double offset = 0;
  double degree = 0;
};

/// The kernel of each row of `x` with each row of `vectors`.
FailureOr<Tensor> applyKernel(Builder &b, const Tensor &x, const Tensor &vectors,
                              const SvmKernel &kernel);

// A classifier decides between each pair of classes, in the order (0, 1), (0, 2), ... (1, 2), ...
// A positive decision favours the first of the two.

/// The `[rows, pairs]` decisions. `kernels` has a column for each support vector, of which class
/// `c` has the next `vectorCounts[c]`. `coefficients` has a row for each of a vector's rivals.
FailureOr<Tensor> decidePairs(Builder &b, const Tensor &kernels, ArrayRef<int64_t> vectorCounts,
                              const Tensor &coefficients, const Tensor &intercepts);

/// How many pairs each class wins.
Tensor countVotes(Builder &b, const Tensor &decisions, int64_t classCount);

/// Each class's probability. Platt's scaling gives those within the pairs, and the second method of
/// Wu, Lin and Weng (2004) couples them.
FailureOr<Tensor> estimateProbabilities(Builder &b, const Tensor &decisions, int64_t classCount,
                                        const Tensor &slopes, const Tensor &offsets);

} // namespace tensorc
