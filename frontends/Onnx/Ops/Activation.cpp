// The elementwise ops that recurrent and fused ops name in an attribute.

#include "frontends/Builder/Math/Elementwise.h"
#include "frontends/Onnx/Ops/Families.h"

#include <cmath>

namespace tensorc {

Activation findActivation(Builder &b, StringRef spelling, ArrayRef<double> &alphas,
                          ArrayRef<double> &betas) {
  auto take = [](ArrayRef<double> &list, double fallback) {
    return list.empty() ? fallback : list.consume_front();
  };
  std::string name = spelling.lower();
  if (name == "sigmoid")
    return [](const Scalar &x) { return sigmoid(x); };
  if (name == "tanh")
    return [](const Scalar &x) { return tanh(x); };
  if (name == "relu")
    return relu;
  if (name == "softsign")
    return softsign;
  if (name == "softplus")
    return softplus;
  if (name == "leakyrelu")
    return [alpha = take(alphas, 0.01)](const Scalar &x) { return leakyRelu(x, alpha); };
  if (name == "thresholdedrelu")
    return [alpha = take(alphas, 1)](const Scalar &x) { return thresholdedRelu(x, alpha); };
  if (name == "elu")
    return [alpha = take(alphas, 1)](const Scalar &x) { return elu(x, alpha); };
  if (name == "affine")
    return [alpha = take(alphas, 1), beta = take(betas, 0)](const Scalar &x) {
      return x * alpha + beta;
    };
  if (name == "scaledtanh")
    return [alpha = take(alphas, 1), beta = take(betas, 1)](const Scalar &x) {
      return tanh(x * beta) * alpha;
    };
  if (name == "hardsigmoid")
    return [alpha = take(alphas, 0.2), beta = take(betas, 0.5)](const Scalar &x) {
      return hardSigmoid(x, alpha, beta);
    };
  if (name == "hardswish")
    return hardSwish;
  if (name == "selu")
    return [alpha = take(alphas, 1.6732632423543772), gamma = take(betas, 1.0507009873554805)](
               const Scalar &x) { return selu(x, alpha, gamma); };
  if (name == "parametricsoftplus")
    return [alpha = take(alphas, 1), beta = take(betas, 1)](const Scalar &x) {
      return softplus(x * beta) * alpha;
    };
  if (name == "clip")
    return [low = take(alphas, -HUGE_VAL), high = take(betas, HUGE_VAL)](const Scalar &x) {
      return clip(x, low, high);
    };
  (void)b.error("unknown activation '" + spelling + "'");
  return {};
}

Activation readActivation(Node &node, Builder &b, StringRef spelling, StringRef alpha,
                          StringRef beta) {
  std::array values{node.real(alpha, 0), node.real(beta, 0)};
  ArrayRef<double> alphas(values.data(), node.has(alpha));
  ArrayRef<double> betas(&values[1], node.has(beta));
  return findActivation(b, spelling, alphas, betas);
}

} // namespace tensorc
