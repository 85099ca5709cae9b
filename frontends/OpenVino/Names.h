// What users call a model's tensors. In the file, one may have several names or none.
#pragma once

#include "frontends/OpenVino/Network.h"

namespace tensorc::openvino {

std::string getInputName(const LayerRecord &parameter);
std::string getOutputName(const LayerRecord &result);

/// Finds a tensor by an output's name, by any of its own, or by that of its layer.
std::optional<Source> findTensor(const Graph &graph, StringRef name);

} // namespace tensorc::openvino
