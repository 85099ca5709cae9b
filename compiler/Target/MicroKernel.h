// The micro-kernels of matrix products: all that depends on a multiply-add instruction.
//
// A micro-kernel keeps a tile of C in registers. Each step loads one row of B, and multiplies it by
// one element of A for each row of the tile. Scheduling picks a row of the table, packing lays the
// operands out as it says, and vectorisation emits its step. A new instruction is a new row in
// MicroKernelTable.cpp.
#pragma once

#include "compiler/Target/Target.h"
#include "mlir/IR/Builders.h"

namespace tensorc {

struct MicroKernel {
  struct Element {
    bool isFloat;
    unsigned bits;

    static Element of(Type type) { return {isa<FloatType>(type), type.getIntOrFloatBitWidth()}; }
    Type getType(MLIRContext *context) const;
    bool operator==(const Element &) const = default;
  };
  /// Of A and B as the micro-kernel reads them, and of C. Integers are signed.
  struct Types {
    Element lhs, rhs, sum;
    bool operator==(const Types &) const = default;
  };
  /// Returns `sums + lhs * rhs` for one row of the tile. `lhs` is a vector of `depthGroup`
  /// elements, and `rhs` has as many, side by side, for each lane of `sums`.
  using Step = Value (*)(ImplicitLocOpBuilder &b, Value lhs, Value rhs, Value sums);

  /// The best micro-kernel of `target` for these types, or null. Unless `mayFuse`, it rounds each
  /// product.
  static const MicroKernel *choose(const Target &target, Types types, bool mayFuse);
  /// The one with this name, of any architecture, or null.
  static const MicroKernel *find(StringRef name);

  bool runsOn(const Target &target) const;
  /// Whether a product is added to the sum without being rounded first.
  bool isFused() const;

  StringLiteral name;
  /// The feature that the CPU needs, in LLVM's spelling. Empty if every CPU of its architecture
  /// will do.
  StringLiteral feature;
  Types types;
  /// The register tile.
  int64_t rows, columns;
  /// B is packed in panels of this many columns, which fill whole cache lines.
  int64_t panelWidth;
  /// How many consecutive values of k one step takes. They lie side by side, in A and in B.
  int64_t depthGroup;
  Step step;
};

/// The micro-kernels of each architecture. Of those for the same types, the best comes first.
ArrayRef<MicroKernel> getX86MicroKernels();
ArrayRef<MicroKernel> getAArch64MicroKernels();
ArrayRef<MicroKernel> getWasmMicroKernels();

} // namespace tensorc
