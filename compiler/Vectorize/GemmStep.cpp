#include "compiler/Vectorize/GemmStep.h"

#include "compiler/Support/Formula.h"
#include "compiler/Target/Steps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace tensorc;

/// `count` neighbouring elements, from `point` on.
static Value loadRun(ImplicitLocOpBuilder &b, const StridedAccess &access, ArrayRef<Index> point,
                     int64_t count) {
  return vector::LoadOp::create(b, VectorType::get(count, access.getElementType()), access.buffer,
                                access.getOffsetAt(point).toValue(b));
}

Values StepEmitter::loadRhs(const Index &first, int64_t groups) const {
  StridedAccess byGroup = {rhs.buffer, rhs.offset, {rhs.strides[1] / kernel.groups}};
  Values vectors;
  for (int64_t group = 0; group < groups; ++group) {
    Formula row(b, b.getLoc(),
                loadRun(b, byGroup, first + group, kernel.depthGroup / getParts() * lanes));
    if (getParts() == 2)
      vectors.append({row & 15, row >> 4});
    else
      vectors.push_back(isa<FloatType>(rhs.getElementType())
                            ? row.to(kernel.types.rhs.getType(b.getContext()))
                            : row);
  }
  return vectors;
}

Values StepEmitter::loadLhs(int64_t row, const Index &first, int64_t groups) const {
  int64_t length = kernel.depthGroup / getParts();
  StridedAccess byPart = {lhs.buffer, lhs.getOffsetAt({0, row, 0}), {length}};
  return llvm::map_to_vector(llvm::seq(groups * getParts()), [&](int64_t part) {
    return loadRun(b, byPart, first * getParts() + part, length);
  });
}

/// An element of A in all lanes of a register. LLVM would choose `vbroadcastss`, which takes one of
/// Zen's adders for a cycle, where `vpbroadcastd` is only a load.
Value StepEmitter::loadBroadcast(int64_t row, int64_t k) const {
  Type element = lhs.getElementType(), pointer = LLVM::LLVMPointerType::get(b.getContext());
  auto toWord = [&](Value index) -> Value {
    return arith::IndexCastOp::create(b, b.getI64Type(), index);
  };
  Value base = LLVM::IntToPtrOp::create(
      b, pointer, toWord(memref::ExtractAlignedPointerAsIndexOp::create(b, lhs.buffer)));
  Value address = LLVM::GEPOp::create(b, pointer, element, base,
                                      toWord((lhs.getOffsetAt({0, row, 0}) + k).toValue(b)));
  ArrayAttr attributes = b.getArrayAttr(b.getDictionaryAttr(
      b.getNamedAttr(LLVM::InlineAsmOp::getElementTypeAttrName(), TypeAttr::get(element))));
  return LLVM::InlineAsmOp::create(b, VectorType::get(16, element), address, "vpbroadcastd $1, $0",
                                   "=v,*m", /*has_side_effects=*/false, /*is_align_stack=*/false,
                                   LLVM::TailCallKind::None, {}, attributes)
      .getRes();
}

void StepEmitter::emitCrossed(bool isNative, MutableArrayRef<Value> sums) const {
  Values right = loadRhs(0, kernel.groups);
  for (auto [row, sum] : llvm::enumerate(sums)) {
    Values left =
        isNative ? llvm::map_to_vector(llvm::seq(kernel.groups),
                                       [&](int64_t k) { return loadBroadcast(int64_t(row), k); })
                 : loadLhs(int64_t(row), 0, kernel.groups);
    sum = kernel.step(b, kernel, left, right, sum);
  }
}

/// The 16-bit sums of all rows go through a loop over the groups. Unrolled, LLVM would hold all of
/// B, and spill.
void StepEmitter::emitAsLoop(MutableArrayRef<Value> sums) const {
  Values halves(sums.size(), arith::ConstantOp::create(
                                 b, b.getZeroAttr(VectorType::get(2 * lanes, b.getI16Type()))));
  halves = emitLoop(b, 0, kernel.groups, 1, halves, [&](const Index &group, ValueRange before) {
    Values right = loadRhs(group, 1), after;
    for (auto [row, own] : llvm::enumerate(before))
      after.push_back(addBytePairs(b, kernel, loadLhs(int64_t(row), group, 1), right, own));
    return after;
  });
  auto never =
      LLVM::LoopUnrollAttr::get(b.getContext(), b.getBoolAttr(true), {}, {}, {}, {}, {}, {});
  halves[0].getDefiningOp()->setAttr(
      "loop_annotation", LLVM::LoopAnnotationAttr::get(b.getContext(), {}, {}, {}, never, {}, {},
                                                       {}, {}, {}, {}, {}, {}, {}, {}, {}));
  for (auto [sum, own] : llvm::zip(sums, halves))
    sum = addHalves(b, kernel, own, sum);
}

void StepEmitter::emit(bool isNative, MutableArrayRef<Value> sums) const {
  if (isNative && kernel.step == emitByteStep && kernel.groups > 2 && sums.size() > 1)
    return emitAsLoop(sums);
  if (kernel.crossesPairs())
    return emitCrossed(isNative, sums);
  Values right = loadRhs(0, kernel.groups);
  for (auto [row, sum] : llvm::enumerate(sums))
    sum = (isNative ? kernel.step : emitPortableStep)(
        b, kernel, loadLhs(int64_t(row), 0, kernel.groups), right, sum);
}

void StepEmitter::emitPaired(int64_t rows, MutableArrayRef<Value> pairs) const {
  Values right = loadRhs(0, 1);
  for (int64_t row = 0; row < rows; row += 2) {
    Values left = loadLhs(row, 0, 1);
    left.append(loadLhs(std::min(row + 1, rows - 1), 0, 1));
    pairs[row / 2] = kernel.step(b, kernel, left, right, pairs[row / 2]);
  }
}

Values tensorc::pairRows(ImplicitLocOpBuilder &b, ValueRange sums) {
  int64_t lanes = cast<VectorType>(sums[0].getType()).getNumElements();
  auto mask = llvm::map_to_vector(llvm::seq(2 * lanes),
                                  [&](int64_t i) { return i / 2 % 2 * lanes + i / 4 * 2 + i % 2; });
  Values pairs;
  for (size_t row = 0; row < sums.size(); row += 2)
    pairs.push_back(
        vector::ShuffleOp::create(b, sums[row], sums[std::min(row + 1, sums.size() - 1)], mask));
  return pairs;
}

Values tensorc::unpairRows(ImplicitLocOpBuilder &b, ValueRange pairs, int64_t rows) {
  int64_t lanes = cast<VectorType>(pairs[0].getType()).getNumElements() / 2;
  return llvm::map_to_vector(llvm::seq(rows), [&](int64_t row) -> Value {
    auto mask = llvm::map_to_vector(llvm::seq(lanes),
                                    [&](int64_t i) { return i / 2 * 4 + row % 2 * 2 + i % 2; });
    return vector::ShuffleOp::create(b, pairs[row / 2], pairs[row / 2], mask);
  });
}
