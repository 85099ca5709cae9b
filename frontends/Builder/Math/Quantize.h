// Linear quantisation, in which a stored number `q` stands for `(q - zeroPoint) * scale`.
#pragma once

#include "frontends/Builder/Layers/Conv.h"

namespace tensorc {

/// The scale and the zero point each have one element, or one for each entry of `axis`, or with
/// `blockSize`, the tensor's shape with one entry for each block of `axis`.
struct Quantization {
  Tensor scale;
  std::optional<Tensor> zeroPoint;
  /// It may count from the end.
  int64_t axis = 1;
  int64_t blockSize = 0;
};

struct QuantizeOptions {
  /// For the 8-bit floats. Integers always saturate.
  bool saturate = true;
  /// The type to which the quotient is rounded, if any.
  Type precision;
};
/// Ties round to even.
FailureOr<Tensor> quantize(Builder &b, const Tensor &x, const Quantization &quantization,
                           Type elementType, const QuantizeOptions &options = {});
FailureOr<Tensor> dequantize(Builder &b, const Tensor &x, const Quantization &quantization,
                             Type elementType);

/// OpenVINO's FakeQuantize as a quantisation to bytes and its inverse. `bounds` are the low and the
/// high end of the input's range, and then of the output's. None unless they are constants that
/// rise, and a byte holds the `levels`.
std::optional<Tensor> fakeQuantizeThroughBytes(Builder &b, const Tensor &x, ArrayRef<Tensor> bounds,
                                               int64_t levels);

/// A quantised tensor and what it means.
struct Quantized {
  Tensor values;
  Quantization quantization;
};
/// Quantises to `ui8`, over the smallest range that holds zero and every element.
FailureOr<Quantized> quantizeByRange(Builder &b, const Tensor &x);

/// These give exact `i32` sums of the operands less their zero points, and do not read the scales.
/// A vector of zero points is along the rows of `lhs`, the columns of `rhs`, or the filters.
FailureOr<Tensor> integerMatmul(Builder &b, const Quantized &lhs, const Quantized &rhs);
FailureOr<Tensor> integerConv(Builder &b, const Quantized &x, const Quantized &weights,
                              const ConvOptions &options);

/// The scale of what `integerMatmul` gives, which broadcasts to it.
Tensor getProductScale(Builder &b, const Quantized &lhs, const Quantized &rhs);
/// Quantises integer sums, whose scale `sumScale` broadcasts to them, to the type of the zero
/// point.
Tensor requantize(Builder &b, const Tensor &sums, const Tensor &sumScale, const Tensor &scale,
                  const Tensor &zeroPoint);

/// The real product, plus a bias, in the type of the scale of `lhs`. Both scales broadcast to the
/// product, so a vector of either is along its columns.
FailureOr<Tensor> dequantizedMatmul(Builder &b, const Quantized &lhs, const Quantized &rhs,
                                    const std::optional<Tensor> &bias);

/// Unsigned fields of `bits` bits, packed low bits first along the last axis, and quantised in
/// blocks along it.
struct PackedBlocks {
  Tensor bytes;
  Tensor scales;
  /// Floats, or packed in the same way. The default is the middle of the range.
  std::optional<Tensor> zeroPoints;
  int64_t bits;
  int64_t blockSize;
};
FailureOr<Tensor> dequantizePacked(Builder &b, const PackedBlocks &packed, Type elementType);

} // namespace tensorc
