// Reads one stored call of a model: its inputs, and the outputs that are expected.
#pragma once

#include "cli/Execute/Inputs.h"

namespace tensorc {

struct DataSet {
  std::vector<Array> inputs;
  PortValues expected;
};

/// `path` is a folder of .pb, .npy and .npz files, or one .npz file. A tensor finds its port by its
/// name, or else by the number in `input_N` or `output_N`.
Expected<DataSet> readDataSet(StringRef path, const tensorc_model &model);

} // namespace tensorc
