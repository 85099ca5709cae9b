// Packed weights in forms other than that of `PackedBlocks`.
#pragma once

#include "frontends/Builder/Math/Quantize.h"

namespace tensorc {

/// The unsigned fields of `bits` bits, low bits first, along the last axis of `bytes`, as `f32`.
FailureOr<Tensor> unpackFields(Builder &b, const Tensor &bytes, int64_t bits);

/// The product of the matrix `x` and the transposed matrix `packed`, whose blocks must be whole.
/// It expands the weights on each run, and is for those that are chosen at run time.
FailureOr<Tensor> multiplyByPacked(Builder &b, const Tensor &x, const PackedBlocks &packed);

/// For the product of `x` and the transposed matrix `packed`, whose column `k` takes the parameters
/// of block `groups[k]`, as GPTQ writes it. Rewrites both so that the blocks are consecutive.
LogicalResult applyGroupIndices(Builder &b, const Tensor &groups, Tensor &x, PackedBlocks &packed);

/// The two 4-bit formats of bitsandbytes.
enum class Codebook : uint8_t { Float4, NormalFloat4 };
/// A matrix from codes that are packed high bits first, with a scale for each `blockSize` of its
/// elements in row-major order. It has the compute type of the scales.
FailureOr<Tensor> dequantizeCodes(Builder &b, const Tensor &bytes, const Tensor &scales,
                                  Codebook codebook, int64_t blockSize, int64_t rows,
                                  int64_t columns);

} // namespace tensorc
