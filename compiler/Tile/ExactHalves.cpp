#include "compiler/Tile/ExactHalves.h"
#include "llvm/Support/Endian.h"

#include <bit>
#include <cmath>

using namespace tensorc;

static bool fitsBf16(uint32_t bits) { return (bits & 0xffff) == 0; }

/// Adding a half rounds to the spacing of f16's subnormals.
static bool fitsF16(uint32_t bits) {
  float magnitude = std::abs(std::bit_cast<float>(bits));
  return ((bits & 0x1fff) == 0) & (magnitude <= 65504) &
         ((magnitude >= 0x1p-14F) | (magnitude + 0.5F - 0.5F == magnitude));
}

/// Each run is vector code. Ordinary weights fail in the first.
template <bool (*Fits)(uint32_t)>
static bool allFit(ArrayRef<char> floats) {
  constexpr size_t runBytes = 4096;
  unsigned misfits = 0;
  for (size_t first = 0; first < floats.size() && misfits == 0; first += runBytes)
    for (size_t at = first; at < std::min(first + runBytes, floats.size()); at += 4)
      misfits += !Fits(llvm::support::endian::read32le(floats.data() + at));
  return misfits == 0;
}

bool tensorc::fitsExactly(ArrayRef<char> floats, FloatType half) {
  return half.isBF16() ? allFit<fitsBf16>(floats) : allFit<fitsF16>(floats);
}
