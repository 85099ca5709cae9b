// A model's large constants. They never pass through LLVM or the linker: those see a placeholder
// section, and the bytes go from their blobs straight into the output file.
#pragma once

#include "compiler/Support/Constants.h"
#include "compiler/Target/Target.h"
#include "llvm/Support/Error.h"

#include <vector>

namespace tensorc {

/// The constant pointer through which code finds the weights, however far away they are.
inline constexpr StringLiteral weightsBaseSymbol = "tensorc_weights_base";

class WeightSection {
public:
  /// Moves the module's large globals here. One that an earlier module had too is kept once.
  LogicalResult extractFrom(ModuleOp module);

  /// A multiple of the alignment.
  uint64_t getSize() const { return size; }
  void write(raw_ostream &os) const;

  static constexpr uint64_t alignment = 64;

private:
  FailureOr<uint64_t> place(ElementsAttr value);

  DenseMap<Attribute, uint64_t> offsets;
  std::vector<ConstantData> blobs;
  uint64_t size = 0;
};

/// Assembly for the section that starts at `symbol`, and holds `file`, if any, and the placeholder.
std::string printWeightsSection(const Target &target, StringRef symbol, StringRef file = "");

/// Writes an object or a shared library with `weights` in the place of its placeholder.
llvm::Error spliceWeights(StringRef elf, const WeightSection &weights, raw_ostream &os);

} // namespace tensorc
