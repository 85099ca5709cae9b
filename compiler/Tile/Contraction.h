// Matmuls and convolutions as batch-reduce GEMM.
#pragma once

#include "compiler/Support/Constants.h"
#include "compiler/Target/MicroKernel.h"
#include "compiler/Tile/Task.h"

namespace tensorc {

/// The part that each loop of a contraction plays in `C[m, n] += sum A[m, k] * B[k, n]`. B is the
/// operand that is read in vectors, a panel of columns at a time.
struct Contraction {
  /// Where the panels of B come from.
  enum class Source : uint8_t {
    /// Each task packs them as it goes.
    Activations,
    /// They are packed at compile time.
    Weights,
    /// Likewise, and both factors are small integers, which are multiplied without being widened.
    IntegerWeights,
    /// Likewise, but both have a scale for each trip of all reductions but the last.
    ScaledBlocks,
    /// They are packed at compile time in their own narrow type, and expanded as they are used.
    CompressedWeights,
  };

  /// Fails for what is better left a generic: dot products, depthwise windows, odd types.
  static std::optional<Contraction> match(const Kernel &kernel, size_t position);
  /// The same with the choices of its `#tensorc.gemm`. Fails if it has none.
  static std::optional<Contraction> read(const Kernel &kernel, size_t position);

  /// Whether a micro-kernel has the types for it. Winograd's transforms make small integers wider.
  bool suits(const Kernel &kernel, const MicroKernel &candidate, bool isWinograd = false) const;
  /// The type that the factor of this input is widened from, if it is no more than that.
  std::optional<MicroKernel::Element> getStoredType(const KernelOp &op, unsigned input) const;
  /// The whole constant that a call passes for B.
  FailureOr<ConstantData> findWeights(const Kernel &kernel, func::CallOp call) const;
  /// Whether B is weights in f32, and `half` holds those of all the `calls` exactly.
  bool canStoreAs(const Kernel &kernel, ArrayRef<func::CallOp> calls, FloatType half) const;
  bool canGatherWindows(const Kernel &kernel) const;
  /// Whether A is an image that is padded with zeros, and that the micro-kernel reads as it is.
  bool canSkipPadding(const Kernel &kernel) const;

  /// Emits the op for one tile, with its epilogue if it has one. Returns how many ops that was.
  size_t emit(Task &task, const Tile &tile) const;

  /// Whether the micro-kernel reads B just as it was packed at compile time.
  bool hasReadyWeights() const {
    return source != Source::Activations && source != Source::CompressedWeights;
  }
  /// The trip of the loop around the kernel, if the same weights are read on each; else null.
  Value getTrip(Kernel &kernel) const {
    return source == Source::Activations ? Value() : kernel.parameters.getTrip();
  }
  /// All loops but `n`, with the reductions last.
  SmallVector<unsigned> getLhsLoops() const;
  /// The rows and the length of each sum, in the whole op.
  Index getRowCount(const KernelOp &op) const;
  Index getDepth(const KernelOp &op) const;
  /// The trips of the last reduction as the micro-kernel runs it. Those that complete its last
  /// step have weights of zero.
  Index getLastDepth(const KernelOp &op) const {
    return roundUp(op.sizes[depth.back()],
                   microKernel->crossesPairs() ? 1 : microKernel->getStepDepth());
  }
  /// A or B, and the parameters with which it is dequantised.
  static SmallVector<unsigned> getInputs(const KernelOp &op, unsigned factor) {
    return getSourceInputs(op.generic, getContractionFactor(op.generic, factor));
  }
  /// The layout in which a constant input is packed: B, or one of its parameters.
  PackedLayout getLayout(const Kernel &kernel, unsigned input) const;

  size_t position;
  /// The inputs that are A and B.
  unsigned lhs, rhs;
  std::optional<unsigned> m;
  unsigned n;
  /// The other parallel loops: those that B stays the same along, and those that it does not.
  SmallVector<unsigned> outerRows, batch;
  /// The reductions, in the order of A's axes.
  SmallVector<unsigned> depth;
  Type elementType;
  Source source;
  /// Whether products may go into the sum unrounded.
  bool mayFuse;

  const MicroKernel *microKernel = nullptr;
  /// The most terms that are summed in one go.
  std::optional<int64_t> blockDepth;
  /// Whether a tile gathers its windows into one matrix, whose rows run on across the image's.
  bool gathersWindows = false;
  /// Whether each tap is a product of its own, over the rows at which it lies inside the image.
  bool skipsPadding = false;
  /// Whether sums that may overflow are mended by Outliers.h, and not by splitting the weights.
  bool findsOutliers = false;
  /// If set, weights in f32 are compressed to this type.
  FloatType storedAs;
};

/// The reduction along which a contraction is best run as dot products: it has too few columns to
/// fill a vector, and A is contiguous along this one.
std::optional<unsigned> findDotLoop(const Kernel &kernel, const KernelOp &op);

/// Whether `op` is a short product with weights whose columns, or those of a group, fit one vector.
/// A micro-kernel would have too few sums for it, so it runs as loops over many rows at once.
bool hasOneVectorOfFilters(const Kernel &kernel, const KernelOp &op);

/// Emits `c += sum a[i] @ b[i]`, where the accesses have the loops (batch, m, k), (batch, k, n)
/// and (m, n), and `sizes` is (batch, m, n, k). `c` is first filled with `initial`, if given.
/// Where the micro-kernel takes k in groups, those are the batch.
void emitBatchReduce(ImplicitLocOpBuilder &b, const MicroKernel &microKernel,
                     const StridedAccess &lhs, const StridedAccess &rhs, const StridedAccess &c,
                     ArrayRef<Index> sizes, Value initial, bool streams);

} // namespace tensorc
