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
    enum Kind : uint8_t { Signed, Unsigned, Float, BFloat };

    static Element of(Type type);
    /// The type in which it is stored. Two 4-bit integers share a byte.
    Type getType(MLIRContext *context) const;
    /// Whether it has every value of `other`.
    bool holds(Element other) const;
    bool operator==(const Element &) const = default;

    Kind kind;
    unsigned bits;
  };
  /// Of A and B as the micro-kernel reads them, and of C.
  struct Types {
    Element lhs, rhs, sum;
    bool operator==(const Types &) const = default;
  };
  /// Returns `sums + lhs * rhs` for one row of the tile. `lhs` has a vector for each group of k,
  /// and `rhs` has one with such a group for each lane of `sums`. A group of 4-bit integers comes
  /// as two groups of bytes.
  using Step = Value (*)(ImplicitLocOpBuilder &b, const MicroKernel &kernel, ValueRange lhs,
                         ValueRange rhs, Value sums);

  /// The micro-kernels that may be chosen for `target`, best first. Unless `mayFuse`, they round
  /// each product.
  static SmallVector<const MicroKernel *> list(const Target &target, bool mayFuse);
  /// The one with this name, of any architecture, or null.
  static const MicroKernel *find(StringRef name);

  bool runsOn(const Target &target) const;
  /// Whether a product is added to the sum without being rounded first.
  bool isFused() const;
  /// Whether a step adds products of bytes in 16 bits, which large weights would overflow.
  bool mayOverflow() const;
  /// Whether a step takes two rows of the tile, whose sums it holds in blocks of 2x2.
  bool pairsRows() const;
  /// Whether a step also adds the product of two neighbours in A, and that of two in B, which the
  /// operands must cancel; see Tile/CrossedProduct.cpp.
  bool crossesPairs() const;
  /// The row that multiplies such operands as usual.
  const MicroKernel &getUncrossed() const;
  /// Whether it is for products of many columns only. A narrower row has the same types.
  bool isWide() const { return name.ends_with("-w"); }
  /// How many values of k one step takes.
  int64_t getStepDepth() const { return depthGroup * groups; }

  StringLiteral name;
  /// The feature that the CPU needs, in LLVM's spelling. Empty if every CPU of its architecture
  /// will do.
  StringLiteral feature;
  Types types;
  /// The register tile.
  int64_t rows, columns;
  /// B is packed in panels of this many columns, which fill whole cache lines.
  int64_t panelWidth;
  /// So many consecutive values of k lie side by side, in A and in B.
  int64_t depthGroup;
  Step step;
  /// How many such groups one step takes.
  int64_t groups = 1;
  /// The multiply-adds of a register in a given time, against those of 16-bit integers.
  double speed = 1;
};

/// The micro-kernels of each architecture. Of those for the same types, the best comes first.
ArrayRef<MicroKernel> getX86MicroKernels();
ArrayRef<MicroKernel> getAArch64MicroKernels();
ArrayRef<MicroKernel> getWasmMicroKernels();

} // namespace tensorc
