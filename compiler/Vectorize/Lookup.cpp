#include "compiler/Vectorize/Lookup.h"

#include "compiler/Support/Formula.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace tensorc;

/// The entries that a shuffle of 128 bits chooses from.
static constexpr int64_t run = 16;

/// The runs of `vector` that start at `firsts`, one after the other. Lanes past its end repeat its
/// last.
static Formula takeRuns(ImplicitLocOpBuilder &b, Value vector, ArrayRef<int64_t> firsts) {
  int64_t last = cast<VectorType>(vector.getType()).getNumElements() - 1;
  SmallVector<int64_t> mask;
  for (int64_t first : firsts)
    for (int64_t lane = first; lane < first + run; ++lane)
      mask.push_back(std::min(lane, last));
  return {b, b.getLoc(), vector::ShuffleOp::create(b, vector, vector, mask)};
}

static SmallVector<int64_t> listRuns(int64_t first, int64_t count) {
  return llvm::map_to_vector(llvm::seq(count), [&](int64_t i) { return first + i * run; });
}

static Formula call(ImplicitLocOpBuilder &b, StringRef intrinsic, ValueRange operands) {
  Type type = operands.back().getType();
  return {
      b, b.getLoc(),
      LLVM::CallIntrinsicOp::create(b, type, b.getStringAttr(intrinsic), operands).getResult(0)};
}

/// Each half of a register takes half of the table. `vpshufb` gives 0 for a negative index, so an
/// index that falls by 16 at each step sees all runs up to its own. Each run is stored as its
/// difference from the one before, and those add up to the entry.
static Value lookUpOnX86(ImplicitLocOpBuilder &b, Value table, Formula bytes) {
  Value upper = bytes ^ INT8_MIN;
  Formula index(b, b.getLoc(),
                vector::ShuffleOp::create(b, bytes, upper, llvm::to_vector(llvm::seq(2 * run))));
  Formula found = index.like(0), previous = found;
  for (int64_t first = 0; first < 128; first += run) {
    Formula entries = takeRuns(b, table, {first, first + 128});
    found = found ^ call(b, "llvm.x86.avx2.pshuf.b", {entries ^ previous, index});
    previous = entries;
    index = call(b, "llvm.ssub.sat", {index, index.like(run)});
  }
  return takeRuns(b, found, 0) ^ takeRuns(b, found, run);
}

/// `vpermi2b` chooses from two registers by the low seven bits of each of 64 indices.
static Value lookUpByPermutes(ImplicitLocOpBuilder &b, Value table, Formula bytes) {
  auto getQuarter = [&](int64_t first) { return takeRuns(b, table, listRuns(first, 4)); };
  auto lookUp = [&](int64_t first) {
    return call(b, "llvm.x86.avx512.vpermi2var.qi.512",
                {getQuarter(first), bytes, getQuarter(first + 64)});
  };
  Formula lower = lookUp(0), upper = lookUp(128);
  return select(bytes < 0, upper, lower);
}

/// `tbx` chooses from four registers, and leaves a lane as it is if its index is beyond them.
static Value lookUpOnArm(ImplicitLocOpBuilder &b, Value table, Formula bytes) {
  Formula found = bytes.like(0);
  for (int64_t first = 0; first < 256; first += 4 * run) {
    Values operands = {found};
    for (int64_t part = 0; part < 4; ++part)
      operands.push_back(takeRuns(b, table, first + part * run));
    operands.push_back(bytes - first);
    found = call(b, "llvm.aarch64.neon.tbx4", operands);
  }
  return found;
}

Value tensorc::emitByteLookup(ImplicitLocOpBuilder &b, const Target &target, Value table,
                              Value bytes) {
  auto type = cast<VectorType>(bytes.getType());
  int64_t count = type.getNumElements();
  if (!target.isArm() && !target.has("avx2")) {
    auto load = table.getDefiningOp<vector::LoadOp>();
    Value indices = arith::ExtUIOp::create(b, type.clone(b.getI32Type()), bytes);
    Value all =
        arith::ConstantOp::create(b, DenseElementsAttr::get(type.clone(b.getI1Type()), true));
    return vector::GatherOp::create(b, type, load.getBase(), load.getIndices(), indices, all,
                                    bytes);
  }
  Value result = bytes;
  bool permutes = target.has("avx512vbmi");
  auto lookUp = permutes ? lookUpByPermutes : target.isArm() ? lookUpOnArm : lookUpOnX86;
  int64_t lanes = permutes ? 4 * run : run;
  for (int64_t first = 0; first < count; first += lanes) {
    Value found = lookUp(b, table, takeRuns(b, bytes, listRuns(first, lanes / run)));
    found = b.createOrFold<vector::ExtractStridedSliceOp>(
        found, int64_t(0), std::min(lanes, count - first), int64_t(1));
    result = vector::InsertStridedSliceOp::create(b, found, result, first, int64_t(1));
  }
  return result;
}
