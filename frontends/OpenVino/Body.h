// The body of an If, a Loop or a TensorIterator, and how it is wired to the layer.
#pragma once

#include "frontends/OpenVino/Layer.h"

namespace tensorc::openvino {

/// How a port is cut into a part for each trip, or joined from them.
struct Slicing {
  int64_t axis = 0;
  /// Positions between elements, where -1 is the end of the axis.
  int64_t start = 0;
  int64_t end = -1;
  int64_t stride = 1;
  int64_t partSize = 1;
};

struct Body {
  struct Input {
    const LayerRecord *parameter;
    /// An input of the layer.
    Tensor value;
    std::optional<Slicing> slicing;
    /// What the parameter takes in the next trip, if a back edge leads to it.
    const LayerRecord *fedBy = nullptr;
  };
  struct Output {
    const LayerRecord *result;
    std::optional<Slicing> slicing;
  };

  SmallVector<Input> inputs;
  /// In the order of the layer's outputs.
  SmallVector<Output> outputs;
  /// For a Loop, if it has them: the Parameter that counts trips, and the Result that ends them.
  const LayerRecord *tripParameter = nullptr;
  const LayerRecord *conditionResult = nullptr;

  /// Reads the elements `PREFIXbody`, `PREFIXport_map` and `back_edges`.
  static FailureOr<Body> read(Layer &layer, Builder &b, StringRef prefix = "");
};

} // namespace tensorc::openvino
