#include "frontends/Builder/Core/Magnitude.h"

namespace tensorc {

void checkMagnitude(Builder &b, ArrayRef<Dim> sizes, const Twine &what) {
  constexpr double limit = 0x1p56;
  double known = 1;
  for (const Dim &size : sizes)
    known *= std::max(std::abs(static_cast<double>(size.getConstant().value_or(1))), 1.0);
  b.require(known < limit, what + " is too large");
  if (llvm::none_of(sizes, std::mem_fn(&Dim::dependsOnData)))
    return;
  Scalar magnitude = b.scalar(known, b.getF64Type());
  for (const Dim &size : sizes)
    if (!size.isConstant())
      magnitude = magnitude * max(abs(b.index(size).to(b.getF64Type())), 1);
  b.check(magnitude < limit, what + " is too large");
}

} // namespace tensorc
