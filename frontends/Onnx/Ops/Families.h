// Each file of this folder decodes one family of ops. OpTable.cpp calls them all.
#pragma once

#include "frontends/Onnx/OpTable.h"

namespace tensorc {

void addAttentionOps(OpTable &ops);
void addConstantOps(OpTable &ops);
void addControlOps(OpTable &ops);
void addElementwiseOps(OpTable &ops);
void addIndexOps(OpTable &ops);
void addLayoutOps(OpTable &ops);
void addLinearAlgebraOps(OpTable &ops);
void addMatmulOps(OpTable &ops);
void addMicrosoftAttentionOps(OpTable &ops);
void addMicrosoftExpertOps(OpTable &ops);
void addMicrosoftGroupedAttentionOps(OpTable &ops);
void addMicrosoftLayerOps(OpTable &ops);
void addMicrosoftLinearAttentionOps(OpTable &ops);
void addMicrosoftQuantizedOps(OpTable &ops);
void addMicrosoftTensorOps(OpTable &ops);
void addMlEncoderOps(OpTable &ops);
void addMlFeatureOps(OpTable &ops);
void addMlModelOps(OpTable &ops);
void addMlTreeOps(OpTable &ops);
void addNormalizeOps(OpTable &ops);
void addQuantizeOps(OpTable &ops);
void addRandomOps(OpTable &ops);
void addRearrangeOps(OpTable &ops);
void addRecurrentOps(OpTable &ops);
void addReduceOps(OpTable &ops);
void addResampleOps(OpTable &ops);
void addRetiredOps(OpTable &ops);
void addSelectOps(OpTable &ops);
void addSequenceOps(OpTable &ops);
void addSignalOps(OpTable &ops);
void addTextOps(OpTable &ops);
void addWindowOps(OpTable &ops);

struct Window;
/// Reads `strides`, `dilations`, `pads`, `auto_pad` and `ceil_mode`.
Window readWindow(Node &node);

struct WindowPlacement;
/// Lays that window, with the size in `kernel_shape`, over `image`.
FailureOr<WindowPlacement> readPoolWindow(Node &node, Builder &b, const Tensor &image);

struct ConvOptions;
/// Reads the window and `group`, and checks `kernel_shape` against the input `weights`.
ConvOptions readConvOptions(Node &node, Builder &b, size_t weights, size_t bias);

struct Quantized;
/// The input `first`, with the scale and the optional zero point that follow it.
Quantized readQuantized(Node &node, size_t first);

/// An input of one element as an integer, or `fallback` if it is omitted.
FailureOr<Dim> readDim(Node &node, Builder &b, size_t index, std::optional<Dim> fallback = {});

using Activation = std::function<Scalar(const Scalar &)>;
/// The elementwise op of this name, for ops that take one as an attribute. It takes the parameters
/// that it has from the fronts of `alphas` and `betas`.
Activation findActivation(Builder &b, StringRef spelling, ArrayRef<double> &alphas,
                          ArrayRef<double> &betas);
/// The same with at most one of each, from the float attributes of these names.
Activation readActivation(Node &node, Builder &b, StringRef spelling, StringRef alpha,
                          StringRef beta);

/// The `scale` of one of ONNX Runtime's attention ops, where 0 stands for the default.
std::optional<double> readScoreScale(Node &node);

/// An op of ONNX Runtime's own domain, which takes from `least` to `most` inputs.
inline OpSpec microsoftOp(size_t least, size_t most) {
  return {.domain = "com.microsoft", .inputs = {least, most}};
}
inline OpSpec microsoftOp(size_t least, StringRef signature, FixedAttributes fixed = {}) {
  return contribOp("com.microsoft", least, signature, std::move(fixed));
}

} // namespace tensorc
