// A model's large constants. They are kept apart from its code, for an object format to place.
#pragma once

#include "compiler/Support/Constants.h"
#include "compiler/Target/Packing.h"
#include "mlir/IR/BuiltinOps.h"

#include <vector>

namespace tensorc {

/// The constant pointer through which code finds the weights, however far away they are.
inline constexpr StringLiteral weightsBaseSymbol = "tensorc_weights_base";

struct WeightRange {
  uint64_t offset, bytes;
};

class WeightSection {
public:
  /// Moves the module's large globals here. One that an earlier module had too is kept once.
  /// Returns the parts of the section that an ordinary run of the module reads.
  FailureOr<SmallVector<WeightRange>> extractFrom(ModuleOp module);

  /// A multiple of the alignment.
  uint64_t getSize() const { return size; }
  void write(raw_ostream &os) const;

  static constexpr uint64_t alignment = 64;

private:
  FailureOr<WeightRange> place(ElementsAttr value);

  DenseMap<Attribute, WeightRange> places;
  struct Weight {
    ConstantData data;
    int64_t elementBytes;
    /// How the data is yet to be packed.
    std::optional<PackedLayout> layout;
  };
  std::vector<Weight> weights;
  uint64_t size = 0;
};

} // namespace tensorc
