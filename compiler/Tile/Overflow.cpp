#include "compiler/Tile/Overflow.h"

#include <algorithm>
#include <functional>
#include <numeric>

using namespace tensorc;

/// 255 times this is the largest such product that 16 bits hold.
static constexpr int weightBudget = 128;

/// A lane of 16 bits takes two neighbouring bytes of each group.
static bool overflows(std::span<const char> step, size_t groupBytes) {
  int largest = 0;
  for (size_t lane = 0; lane < groupBytes; lane += 2) {
    int sum = 0, magnitude = 0;
    for (size_t i = lane; i < step.size(); i += groupBytes) {
      int first = int8_t(step[i]), second = int8_t(step[i + 1]);
      sum += first + second;
      magnitude += std::abs(first) + std::abs(second);
    }
    largest = std::max(largest, (magnitude + std::abs(sum)) / 2);
  }
  return largest > weightBudget;
}

/// Moves what does not fit from `step` to `excess`.
static void moveExcess(std::span<char> step, size_t groupBytes, std::span<char> excess) {
  for (size_t lane = 0; lane < groupBytes; lane += 2) {
    int lowest = -weightBudget, highest = weightBudget;
    for (size_t group = lane; group < step.size(); group += groupBytes)
      for (size_t i : {group, group + 1}) {
        int weight = int8_t(step[i]), kept = std::clamp(weight, lowest, highest);
        (kept < 0 ? lowest : highest) -= kept;
        step[i] = char(kept);
        excess[i] = char(weight - kept);
      }
  }
}

static size_t getPanelBytes(const PackedLayout &layout) {
  std::vector<int64_t> shape = layout.getShape();
  return std::reduce(shape.begin() + std::ssize(layout.batch) + 1, shape.end(), int64_t(1),
                     std::multiplies());
}

Excess tensorc::splitExcess(const PackedLayout &layout, std::span<char> packed) {
  size_t groupBytes = layout.width * layout.depthGroup, stepBytes = groupBytes * layout.groups;
  size_t panelBytes = getPanelBytes(layout);
  Excess excess{.index = {0}};
  std::vector<int32_t> positions;
  for (; !packed.empty(); packed = packed.subspan(panelBytes)) {
    for (size_t position = 0; position < panelBytes / stepBytes; ++position) {
      std::span<char> step = packed.subspan(position * stepBytes, stepBytes);
      // The excess itself may not fit.
      while (overflows(step, groupBytes)) {
        std::vector<char> rest(stepBytes);
        moveExcess(step, groupBytes, rest);
        excess.steps.insert(excess.steps.end(), rest.begin(), rest.end());
        positions.push_back(int32_t(position));
        step = std::span(excess.steps).last(stepBytes);
      }
    }
    excess.index.push_back(int32_t(positions.size()));
  }
  excess.index.insert(excess.index.end(), positions.begin(), positions.end());
  return excess;
}

double tensorc::estimateExcess(PackedLayout layout, const char *source) {
  constexpr int64_t samplePanels = 4;
  layout.batch.clear();
  layout.columns.size = std::min(layout.columns.size, samplePanels * layout.width);
  std::vector<char> packed(layout.getShape().front() * getPanelBytes(layout));
  layout.pack(source, packed.data(), 1);
  return double(splitExcess(layout, packed).steps.size()) /
         double(std::max<size_t>(packed.size(), 1));
}
