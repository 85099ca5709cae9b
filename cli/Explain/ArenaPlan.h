// Where and when each temporary lies in the arena, in a module after the `bufferize` stage.
#pragma once

#include "cli/Explain/Shapes.h"

namespace tensorc {

struct ArenaPlan {
  struct Buffer {
    Location loc;
    std::string shape;
    int64_t offset;
    int64_t bytes;
    /// Both inclusive. A step is a launch of a kernel, in the order of the text.
    int64_t firstStep;
    int64_t lastStep;
  };

  /// The sizes of dynamic axes for which the figures hold.
  AxisSizes sizes;
  int64_t bytes = 0;
  int64_t stepCount = 0;
  std::vector<Buffer> buffers;
};

ArenaPlan getArenaPlan(ModuleOp module);

} // namespace tensorc
