#include "compiler/Target/MicroKernel.h"

#include "compiler/Target/Steps.h"

using namespace tensorc;

static ArrayRef<MicroKernel> getMicroKernels(const Target &target) {
  if (target.has("simd128"))
    return getWasmMicroKernels();
  return target.isArm() ? getAArch64MicroKernels() : getX86MicroKernels();
}

MicroKernel::Element MicroKernel::Element::of(Type type) {
  return {type.isBF16()          ? BFloat
          : isa<FloatType>(type) ? Float
                                 : Signed,
          type.getIntOrFloatBitWidth()};
}

Type MicroKernel::Element::getType(MLIRContext *context) const {
  Builder b(context);
  if (kind == Signed || kind == Unsigned)
    return b.getIntegerType(std::max(bits, 8U));
  if (bits == 16)
    return kind == BFloat ? b.getBF16Type() : b.getF16Type();
  return bits == 64 ? b.getF64Type() : b.getF32Type();
}

bool MicroKernel::Element::holds(Element other) const {
  return *this == other || (kind == Signed && other.kind <= Unsigned && bits > other.bits);
}

SmallVector<const MicroKernel *> MicroKernel::list(const Target &target, bool mayFuse) {
  return llvm::filter_to_vector(llvm::make_pointer_range(getMicroKernels(target)),
                                [&](const MicroKernel *kernel) {
                                  return kernel->runsOn(target) && (mayFuse || !kernel->isFused());
                                });
}

const MicroKernel *MicroKernel::find(StringRef name) {
  for (ArrayRef<MicroKernel> table :
       {getX86MicroKernels(), getAArch64MicroKernels(), getWasmMicroKernels()})
    for (const MicroKernel &kernel : table)
      if (kernel.name == name)
        return &kernel;
  return nullptr;
}

bool MicroKernel::runsOn(const Target &target) const {
  // AVX-512 has the same instruction in another encoding.
  if (feature == "avxvnni" && target.has("avx512vnni") && target.has("avx512vl"))
    return true;
  return llvm::is_contained(llvm::make_pointer_range(getMicroKernels(target)), this) &&
         (feature.empty() || target.has(feature));
}

bool MicroKernel::isFused() const {
  return step == emitFusedStep || step == emitArmFusedStep || crossesPairs();
}

bool MicroKernel::crossesPairs() const { return step == emitCrossedStep; }

const MicroKernel &MicroKernel::getUncrossed() const {
  return *llvm::find_if(getX86MicroKernels(), [&](const MicroKernel &other) {
    return other.feature == feature && other.types == types && other.panelWidth == panelWidth &&
           !other.crossesPairs();
  });
}

bool MicroKernel::pairsRows() const { return step == emitArmMatrixStep; }

bool MicroKernel::mayOverflow() const { return step == emitByteStep && types.rhs.bits == 8; }
