#include "compiler/Target/Steps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace tensorc;
using Element = MicroKernel::Element;

static int64_t getLength(Value vector) {
  return cast<VectorType>(vector.getType()).getNumElements();
}

/// `group`, once for each of `lanes`. It is broadcast as one word.
static Value spread(ImplicitLocOpBuilder &b, Value group, int64_t lanes) {
  Type element = getElementTypeOrSelf(group);
  int64_t length = getLength(group);
  Type word = length == 1 ? element : b.getIntegerType(length * element.getIntOrFloatBitWidth());
  Value single = b.createOrFold<vector::BitCastOp>(VectorType::get(1, word), group);
  Value words = vector::BroadcastOp::create(b, VectorType::get(lanes, word),
                                            vector::ExtractOp::create(b, single, 0));
  return b.createOrFold<vector::BitCastOp>(VectorType::get(lanes * length, element), words);
}

static SmallVector<Value> spreadEach(ImplicitLocOpBuilder &b, ValueRange groups, int64_t lanes) {
  return llvm::map_to_vector(groups, [&](Value group) { return spread(b, group, lanes); });
}

static Value extend(ImplicitLocOpBuilder &b, Value vector, Type element, bool isUnsigned = false) {
  auto type = cast<VectorType>(vector.getType()).clone(element);
  if (type == vector.getType())
    return vector;
  if (isa<FloatType>(element))
    return arith::ExtFOp::create(b, type, vector);
  return isUnsigned ? Value(arith::ExtUIOp::create(b, type, vector))
                    : arith::ExtSIOp::create(b, type, vector);
}

static Value add(ImplicitLocOpBuilder &b, Value x, Value y) {
  return isa<FloatType>(getElementTypeOrSelf(x)) ? Value(arith::AddFOp::create(b, x, y))
                                                 : arith::AddIOp::create(b, x, y);
}

static Value multiply(ImplicitLocOpBuilder &b, Value x, Value y) {
  return isa<FloatType>(getElementTypeOrSelf(x)) ? Value(arith::MulFOp::create(b, x, y))
                                                 : arith::MulIOp::create(b, x, y);
}

/// Adds up each run of neighbours, which leaves `lanes` sums.
static Value addNeighbours(ImplicitLocOpBuilder &b, Value vector, int64_t lanes) {
  int64_t run = getLength(vector) / lanes;
  Value total;
  for (int64_t first = 0; first < run; ++first) {
    auto mask = llvm::map_to_vector(llvm::seq(lanes), [&](int64_t i) { return run * i + first; });
    Value part = vector::ShuffleOp::create(b, vector, vector, mask);
    total = total ? add(b, total, part) : part;
  }
  return total;
}

Value tensorc::emitFusedStep(ImplicitLocOpBuilder &b, const MicroKernel &, ValueRange lhs,
                             ValueRange rhs, Value sums) {
  return vector::FMAOp::create(b, spread(b, lhs[0], getLength(sums)), rhs[0], sums);
}

Value tensorc::emitCrossedStep(ImplicitLocOpBuilder &b, const MicroKernel &, ValueRange lhs,
                               ValueRange rhs, Value sums) {
  auto left = llvm::map_to_vector(lhs, [&](Value one) {
    return vector::ShuffleOp::create(
               b, one, one,
               llvm::map_to_vector(llvm::seq(getLength(sums)),
                                   [&](int64_t i) { return i % getLength(one); }))
        .getResult();
  });
  sums = vector::FMAOp::create(b, left[2], rhs[2], sums);
  return vector::FMAOp::create(b, add(b, left[0], rhs[1]), add(b, left[1], rhs[0]), sums);
}

/// Frozen, the element stays a plain load, and `fmla` takes it as a lane. LLVM would otherwise load
/// it by `ld1r`, which occupies a multiplier.
Value tensorc::emitArmFusedStep(ImplicitLocOpBuilder &b, const MicroKernel &, ValueRange lhs,
                                ValueRange rhs, Value sums) {
  Value element = LLVM::FreezeOp::create(b, vector::ExtractOp::create(b, lhs[0], 0));
  return vector::FMAOp::create(b, vector::BroadcastOp::create(b, sums.getType(), element), rhs[0],
                               sums);
}

Value tensorc::emitPlainStep(ImplicitLocOpBuilder &b, const MicroKernel &, ValueRange lhs,
                             ValueRange rhs, Value sums) {
  return add(b, multiply(b, spread(b, lhs[0], getLength(sums)), rhs[0]), sums);
}

Value tensorc::emitPairStep(ImplicitLocOpBuilder &b, const MicroKernel &, ValueRange lhs,
                            ValueRange rhs, Value sums) {
  Value halves = extend(b, rhs[0], b.getI16Type());
  Value pairs = extend(b, spread(b, lhs[0], getLength(sums)), b.getI32Type());
  Value products = multiply(b, pairs, extend(b, halves, b.getI32Type()));
  return add(b, sums, addNeighbours(b, products, getLength(sums)));
}

Value tensorc::emitPortableStep(ImplicitLocOpBuilder &b, const MicroKernel &kernel, ValueRange lhs,
                                ValueRange rhs, Value sums) {
  Type type = getElementTypeOrSelf(sums);
  for (auto [left, right] : llvm::zip(lhs, rhs)) {
    Value factors = extend(b, spread(b, left, getLength(sums)), type,
                           kernel.types.lhs.kind == Element::Unsigned);
    Value products =
        multiply(b, factors, extend(b, right, type, kernel.types.rhs.kind == Element::Unsigned));
    sums = add(b, sums, addNeighbours(b, products, getLength(sums)));
  }
  return sums;
}

static Value call(ImplicitLocOpBuilder &b, const Twine &intrinsic, Type type, ValueRange operands) {
  return LLVM::CallIntrinsicOp::create(b, type, b.getStringAttr(intrinsic), operands).getResult(0);
}

/// Intrinsics take one register. Runs `step` on `lanes` of the sums at a time, with the parts of
/// the `operands` that belong to those.
static Value forEachRegister(ImplicitLocOpBuilder &b, int64_t lanes, ValueRange operands,
                             Value sums, function_ref<Value(ValueRange, Value)> step) {
  Value result = sums;
  for (int64_t first = 0; first < getLength(sums); first += lanes) {
    auto getPart = [&](Value whole) -> Value {
      int64_t width = getLength(whole) / getLength(sums);
      return b.createOrFold<vector::ExtractStridedSliceOp>(whole, first * width, lanes * width,
                                                           int64_t(1));
    };
    Value part = step(llvm::map_to_vector(operands, getPart), getPart(sums));
    result = vector::InsertStridedSliceOp::create(b, part, result, first, int64_t(1));
  }
  return result;
}

static int64_t getX86Lanes(const MicroKernel &kernel) {
  return kernel.feature.starts_with("avx512") ? 16 : 8;
}

/// x86 takes the unsigned operand first.
static std::array<Value, 2> orderForX86(const MicroKernel &kernel, Value lhs, Value rhs) {
  return kernel.types.rhs.kind == Element::Unsigned ? std::array{rhs, lhs} : std::array{lhs, rhs};
}

Value tensorc::addBytePairs(ImplicitLocOpBuilder &b, const MicroKernel &kernel, ValueRange lhs,
                            ValueRange rhs, Value halves) {
  int64_t lanes = getX86Lanes(kernel);
  StringRef name = lanes == 16 ? "llvm.x86.avx512.pmaddubs.w.512" : "llvm.x86.avx2.pmadd.ub.sw";
  SmallVector<Value> left = spreadEach(b, lhs, lanes);
  return forEachRegister(b, 2 * lanes, rhs, halves, [&](ValueRange right, Value own) {
    for (auto [x, y] : llvm::zip(left, right))
      own = add(b, own, call(b, name, own.getType(), orderForX86(kernel, x, y)));
    return own;
  });
}

Value tensorc::addHalves(ImplicitLocOpBuilder &b, const MicroKernel &kernel, Value halves,
                         Value sums) {
  int64_t lanes = getX86Lanes(kernel);
  StringRef name = lanes == 16 ? "llvm.x86.avx512.pmaddw.d.512" : "llvm.x86.avx2.pmadd.wd";
  return forEachRegister(b, lanes, halves, sums, [&](ValueRange pairs, Value own) {
    Value ones = arith::ConstantOp::create(
        b, DenseElementsAttr::get(cast<VectorType>(pairs[0].getType()), int16_t(1)));
    return add(b, own, call(b, name, own.getType(), {pairs[0], ones}));
  });
}

Value tensorc::emitByteStep(ImplicitLocOpBuilder &b, const MicroKernel &kernel, ValueRange lhs,
                            ValueRange rhs, Value sums) {
  Value zeros = arith::ConstantOp::create(
      b, b.getZeroAttr(VectorType::get(2 * getLength(sums), b.getI16Type())));
  return addHalves(b, kernel, addBytePairs(b, kernel, lhs, rhs, zeros), sums);
}

Value tensorc::emitX86DotStep(ImplicitLocOpBuilder &b, const MicroKernel &kernel, ValueRange lhs,
                              ValueRange rhs, Value sums) {
  int64_t lanes = getX86Lanes(kernel);
  StringRef name = kernel.types.lhs.kind == Element::BFloat ? "llvm.x86.avx512bf16.dpbf16ps."
                                                            : "llvm.x86.avx512.vpdpbusd.";
  SmallVector<Value> left = spreadEach(b, lhs, lanes);
  return forEachRegister(b, lanes, rhs, sums, [&](ValueRange right, Value own) {
    for (auto [x, y] : llvm::zip(left, right)) {
      auto [first, second] = orderForX86(kernel, x, y);
      own = call(b, name + Twine(32 * lanes), own.getType(), {own, first, second});
    }
    return own;
  });
}

Value tensorc::emitArmDotStep(ImplicitLocOpBuilder &b, const MicroKernel &kernel, ValueRange lhs,
                              ValueRange rhs, Value sums) {
  StringRef name = kernel.types.lhs.kind == Element::BFloat ? "llvm.aarch64.neon.bfdot"
                                                            : "llvm.aarch64.neon.sdot";
  SmallVector<Value> left = spreadEach(b, lhs, 4);
  return forEachRegister(b, 4, rhs, sums, [&](ValueRange right, Value own) {
    for (auto [x, y] : llvm::zip(left, right))
      own = call(b, name, own.getType(), {own, y, x});
    return own;
  });
}

Value tensorc::emitArmMatrixStep(ImplicitLocOpBuilder &b, const MicroKernel &, ValueRange lhs,
                                 ValueRange rhs, Value sums) {
  Value rows =
      vector::ShuffleOp::create(b, lhs[0], lhs[1], llvm::to_vector(llvm::seq<int64_t>(16)));
  return forEachRegister(b, 4, rhs, sums, [&](ValueRange columns, Value own) {
    return call(b, "llvm.aarch64.neon.smmla", own.getType(), {own, rows, columns[0]});
  });
}

/// `fmlal` takes the lower four of eight f16, and `fmlal2` the upper four.
Value tensorc::emitArmHalfStep(ImplicitLocOpBuilder &b, const MicroKernel &, ValueRange lhs,
                               ValueRange rhs, Value sums) {
  SmallVector<Value> left = spreadEach(b, lhs, 8);
  return forEachRegister(b, 8, rhs, sums, [&](ValueRange right, Value own) {
    auto addHalf = [&](StringRef name, int64_t first) {
      Value four = vector::ExtractStridedSliceOp::create(b, own, first, 4, int64_t(1));
      return call(b, name, four.getType(), {four, right[0], left[0]});
    };
    Value lower = addHalf("llvm.aarch64.neon.fmlal", 0);
    return vector::ShuffleOp::create(b, lower, addHalf("llvm.aarch64.neon.fmlal2", 4),
                                     llvm::to_vector(llvm::seq<int64_t>(8)));
  });
}

Value tensorc::emitWasmDotStep(ImplicitLocOpBuilder &b, const MicroKernel &, ValueRange lhs,
                               ValueRange rhs, Value sums) {
  Value pairs = spread(b, lhs[0], 4), halves = extend(b, rhs[0], b.getI16Type());
  return forEachRegister(b, 4, halves, sums, [&](ValueRange right, Value own) {
    return add(b, own, call(b, "llvm.wasm.dot", own.getType(), {pairs, right[0]}));
  });
}
