#include "compiler/Target/MicroKernel.h"

#include "compiler/Target/Steps.h"

using namespace tensorc;

static ArrayRef<MicroKernel> getMicroKernels(const Target &target) {
  if (target.has("simd128"))
    return getWasmMicroKernels();
  return target.isArm() ? getAArch64MicroKernels() : getX86MicroKernels();
}

Type MicroKernel::Element::getType(MLIRContext *context) const {
  if (!isFloat)
    return IntegerType::get(context, bits);
  return bits == 64 ? Type(Float64Type::get(context)) : Float32Type::get(context);
}

const MicroKernel *MicroKernel::choose(const Target &target, Types types, bool mayFuse) {
  for (const MicroKernel &kernel : getMicroKernels(target))
    if (kernel.types == types && kernel.runsOn(target) && (mayFuse || !kernel.isFused()))
      return &kernel;
  return nullptr;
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
  return llvm::is_contained(llvm::make_pointer_range(getMicroKernels(target)), this) &&
         (feature.empty() || target.has(feature));
}

bool MicroKernel::isFused() const { return step == emitFusedStep; }
