// The files in which users keep tensors: .npy, .npz and ONNX's .pb.
#pragma once

#include "cli/Data/Array.h"

namespace tensorc {

bool isArrayFileName(StringRef path);

/// Every array in the file. Those of a .npz are named by their keys, and a .pb may name its own.
/// For a `port` that takes a sequence or a map, the file holds that one value: a .npz has the items
/// in order, or `keys` and `values`.
Expected<std::vector<Array>> readArrays(StringRef path, const tensorc_port *port = nullptr);

/// Every array in the contents of a .npz file.
Expected<std::vector<Array>> parseNpz(StringRef contents);

} // namespace tensorc
