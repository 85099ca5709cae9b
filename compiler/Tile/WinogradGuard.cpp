// Every window of a tile holds one of its four central pixels. So if no value of the tile is far
// above the faintest of these four, none is far above any window. A pixel's strength is that of its
// strongest channel.
//
// Magnitudes are compared as the integers that their bits spell, in which a NaN is the greatest.
#include "compiler/Tile/WinogradGuard.h"

#include <bit>

using namespace tensorc;

static constexpr int64_t centers = 4;
/// Adding this to the bits of a float multiplies it by 32.
static constexpr int64_t contrastLimit = int64_t(5) << 23;
/// From here on the transforms might overflow where the direct sum does not.
static constexpr int64_t magnitudeLimit = std::bit_cast<int32_t>(0x1p64F);

/// Writes the greatest magnitude in `from` along the loops with which `to` does not move.
static void emitPeaks(ImplicitLocOpBuilder &b, ArrayRef<Index> sizes, const StridedAccess &from,
                      const StridedAccess &to) {
  Nest peaks(sizes, from, to, [&](ValueRange elements, Nest::LoopIndex) {
    Value bits = arith::BitcastOp::create(b, b.getI32Type(), elements[0]);
    Value magnitude =
        arith::AndIOp::create(b, bits, arith::ConstantIntOp::create(b, INT32_MAX, 32));
    return Values{arith::MaxSIOp::create(b, elements[1], magnitude)};
  });
  peaks.initialValues = {arith::ConstantIntOp::create(b, 0, 32)};
  peaks.simplify().emit(b);
}

WinogradGuard::WinogradGuard(Task &task, const Index &tiles, int64_t side)
    : b(task.b), side(side),
      peaks(task.allocate(b.getI32Type(), [] { return Indices{centers + 1}; }).access.buffer),
      excesses(task.allocate(b.getI32Type(), [&] { return Indices{tiles}; }).access.buffer) {}

void WinogradGuard::examine(const Index &position, const StridedAccess &patch,
                            ArrayRef<Index> sizes) const {
  const Index &channels = sizes[2];
  emitPeaks(b, {side + 2, side + 2, channels}, patch, {peaks, centers, {0, 0, 0}});

  // At the image's edge the central pixels move inwards, to the middle of the last window.
  StridedAccess center = patch.from({min(sizes[0], side / 2), min(sizes[1], side / 2), 0});
  for (auto [stride, size] : llvm::zip(center.strides, sizes.drop_back()))
    stride = stride * (min(size, side / 2 + 1) - min(size, side / 2));
  emitPeaks(b, {2, 2, channels}, center, {peaks, 0, {2, 1, 0}});

  Index allowed = magnitudeLimit;
  for (int64_t pixel : llvm::seq(centers))
    allowed = min(allowed, loadIndex(b, peaks, pixel) + contrastLimit);
  storeIndex(b, loadIndex(b, peaks, centers) - allowed, excesses, position);
}

Index WinogradGuard::getExcess(const Index &position) const {
  return loadIndex(b, excesses, position);
}

/// Every window holds some position of the run, so the faintest of all stands for each. Half the
/// contrast is allowed, since transforms of more taps amplify errors more.
Index tensorc::emitRunExcess(Task &task, const StridedAccess &run, ArrayRef<Index> sizes,
                             function_ref<Index()> getCapacity) {
  ImplicitLocOpBuilder &b = task.b;
  Value peaks = task.allocate(b.getI32Type(), [&] { return Indices{getCapacity()}; }).access.buffer;
  emitPeaks(b, sizes, run, {peaks, 0, {1, 0}});
  constexpr int64_t contrast = contrastLimit - (1 << 23);
  Values initial = {Index(magnitudeLimit - contrast).toValue(b), Index(0).toValue(b)};
  Values range = emitLoop(b, 0, sizes[0], 1, initial, [&](const Index &position, ValueRange known) {
    Index peak = loadIndex(b, peaks, position);
    return Values{min(Index(b, known[0]), peak).toValue(b),
                  max(Index(b, known[1]), peak).toValue(b)};
  });
  return Index(b, range[1]) - Index(b, range[0]) - contrast;
}
