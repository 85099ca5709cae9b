// Lowers launches, checks and allocations to calls of kernels and of the runtime.

#include "compiler/Dialect/Text.h"
#include "compiler/Llvm/Calls.h"
#include "compiler/Llvm/PointerLowering.h"
#include "compiler/Support/Constants.h"
#include "compiler/Support/Formula.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/xxhash.h"

using namespace tensorc;

static Value call(PointerLowering &l, StringRef name, Type result, ValueRange arguments = {}) {
  return callRuntime(l.b, l.loc, l.symbols, name, result, arguments);
}

/// Calls a function of the runtime that gives memory or fails.
static Value callForMemory(PointerLowering &l, StringRef name, ValueRange arguments) {
  Value address = call(l, name, getPointerType(l.b), arguments);
  returnOnFailure(l.b, l.loc, address);
  return address;
}

/// The runtime knows an overflow by a negative size.
static Value allocate(PointerLowering &l, StringRef name, Value size) {
  Formula bytes(l.b, l.loc, size);
  return callForMemory(l, name, Value(select(bytes < BufferBytesOp::limit, bytes, -1)));
}

/// The address of a C string. Equal strings share a global.
static Value getString(PointerLowering &l, StringRef text) {
  std::string name = "message_" + llvm::utohexstr(llvm::xxh3_64bits(text), /*LowerCase=*/true);
  if (!l.symbols.lookup(name)) {
    OpBuilder detached(l.b.getContext());
    Type type = LLVM::LLVMArrayType::get(l.b.getI8Type(), text.size() + 1);
    l.symbols.insert(LLVM::GlobalOp::create(detached, l.loc, type, /*isConstant=*/true,
                                            LLVM::Linkage::Private, name,
                                            l.b.getStringAttr(text.str() + '\0')));
  }
  return LLVM::AddressOfOp::create(l.b, l.loc, getPointerType(l.b), name);
}

static void lower(PointerLowering &l, CheckOp op) {
  Value fails = ~Formula(l.b, l.loc, op.getCondition());
  l.b.setInsertionPointToStart(
      scf::IfOp::create(l.b, l.loc, fails, /*withElseRegion=*/false).thenBlock());
  call(l, "fail", l.b.getI32Type(),
       {createInteger(l.b, l.loc, static_cast<int64_t>(op.getFault()), 32),
        getString(l, op.getMessage()), createStackArray(l.b, l.loc, op.getValues())});
  ReturnUnlessOp::create(l.b, l.loc, createInteger(l.b, l.loc, 0, 1));
  l.b.eraseOp(op);
}

/// A kernel that has a status also takes the handle.
static void lower(PointerLowering &l, LaunchOp op) {
  auto kernel = l.symbols.lookup<func::FuncOp>(op.getKernel());
  bool hasStatus = kernel.getNumResults() == 1;
  SmallVector<Value> arguments;
  if (hasStatus)
    arguments.push_back(getCallHandle(l.b));
  for (Value operand : op.getOperands())
    arguments.push_back(l.getParts(operand).front());
  auto launch = func::CallOp::create(l.b, l.loc, kernel, arguments);
  if (hasStatus)
    returnOnFailure(l.b, l.loc, launch.getResult(0));
  l.b.eraseOp(op);
}

static void lower(PointerLowering &l, BufferBytesOp op) {
  Formula bytes(l.b, l.loc, createInteger(l.b, l.loc, static_cast<int64_t>(op.getScale())));
  for (Value factor : op.getFactors()) {
    auto product =
        arith::MulUIExtendedOp::create(l.b, l.loc, bytes, toMachineValue(l.b, l.loc, factor));
    Formula overflows = Formula(l.b, l.loc, product.getHigh()) != 0;
    bytes = select(overflows, -1, Formula(l.b, l.loc, product.getLow()));
  }
  bytes = bytes.apply<arith::MinUIOp>(Value(bytes.like(BufferBytesOp::limit)));
  bytes = (bytes + (BufferBytesOp::alignment - 1)) & -BufferBytesOp::alignment;
  l.b.replaceOp(op, Value(bytes.to(l.b.getIndexType())));
}

static void lower(PointerLowering &l, OutputOp op) {
  Value index = createInteger(l.b, l.loc, static_cast<int64_t>(op.getIndex()));
  l.replaceWith(callForMemory(l, "output", {index, createStackArray(l.b, l.loc, op.getSizes())}),
                SmallVector<OpFoldResult>(op.getSizes()));
}

static void lower(PointerLowering &l, ExtendOp op) {
  auto number = [&](IntegerAttr value) { return createInteger(l.b, l.loc, value.getInt()); };
  Type i64 = l.b.getI64Type();
  Value rows = op.getRows()
                   ? LLVM::PtrToIntOp::create(l.b, l.loc, i64, l.getParts(op.getRows()).front())
                   : createInteger(l.b, l.loc, 0);
  Value extension = createStackArray(l.b, l.loc,
                                     {number(op.getInputAttr()), number(op.getIndexAttr()),
                                      number(op.getAxisAttr()), op.getKept(), rows});
  Value shape = createStackArray(l.b, l.loc, op.getSizes());
  Value room = callForMemory(l, "extend", {extension, shape});
  Value capacity = LLVM::LoadOp::create(
      l.b, l.loc, i64,
      createElementAddress(l.b, l.loc, i64, shape, static_cast<int32_t>(op.getAxis())));
  SmallVector<OpFoldResult> sizes(op.getSizes());
  sizes[op.getAxis()] = castIndex(l.b, l.loc, capacity, l.b.getIndexType());
  l.replaceWith(room, sizes);
}

static void lower(PointerLowering &l, ArenaOp op) {
  l.replaceWith(allocate(l, "arena", op.getBytes()), OpFoldResult(op.getBytes()));
}

static void lower(PointerLowering &l, AcquireOp op) {
  l.replaceWith(allocate(l, "acquire", op.getBytes()), OpFoldResult(op.getBytes()));
}

static void lower(PointerLowering &l, ReleaseOp op) {
  call(l, "release", {}, l.getParts(op.getBlock()).front());
  l.b.eraseOp(op);
}

static void lower(PointerLowering &l, MarkOp op) {
  l.b.replaceOp(op, call(l, "mark", op.getType()));
}

static void lower(PointerLowering &l, SweepOp op) {
  auto kept = llvm::map_to_vector(op.getKept(), [&](Value v) { return l.getParts(v).front(); });
  call(l, "sweep", {},
       {op.getMark(), createStackArray(l.b, l.loc, kept),
        createInteger(l.b, l.loc, std::ssize(kept))});
  l.b.eraseOp(op);
}

static void lower(PointerLowering &l, ThreadCountOp op) {
  l.b.replaceOp(op, castIndex(l.b, l.loc, call(l, "threads", l.b.getI64Type()), op.getType()));
}

static void lower(PointerLowering &l, RandomSeedOp op) {
  l.b.replaceOp(op, call(l, "random", op.getType()));
}

static void lower(PointerLowering &l, TextOp op) {
  Value words = createStackArray(l.b, l.loc, op.getWords());
  returnOnFailure(l.b, l.loc, call(l, "text_" + op.getFunction().str(), l.b.getI32Type(), words));
  l.b.replaceOpWithNewOp<LLVM::LoadOp>(op, op.getType(), words);
}

static void lower(PointerLowering &l, memref::AllocaOp op) {
  Type type = LLVM::LLVMArrayType::get(getMachineType(op.getType().getElementType()),
                                       op.getType().getNumElements());
  l.replaceWith(createStackSlot(l.b, l.loc, type, BufferBytesOp::alignment), op.getMixedSizes());
}

/// A kernel's scratch. That of a task lasts as a stack array would, so it is spelled as one until
/// the task is outlined. The rest is swept when the kernel returns.
static void lower(PointerLowering &l, memref::AllocOp op) {
  auto sizes =
      llvm::map_to_vector(op.getMixedSizes(), [&](OpFoldResult s) { return l.toValue(s); });
  Value bytes =
      BufferBytesOp::create(l.b, l.loc, getElementBytes(op.getType().getElementType()), sizes);
  Value address = op->getParentOfType<scf::ForallOp>()
                      ? LLVM::AllocaOp::create(l.b, l.loc, getPointerType(l.b), l.b.getI8Type(),
                                               toMachineValue(l.b, l.loc, bytes))
                      : allocate(l, "acquire", bytes);
  l.replaceWith(address, op.getMixedSizes());
}

LogicalResult tensorc::lowerRuntimeOp(PointerLowering &lowering, Operation *op) {
  return llvm::TypeSwitch<Operation *, LogicalResult>(op)
      .Case<AcquireOp, ArenaOp, BufferBytesOp, CheckOp, ExtendOp, LaunchOp, MarkOp, OutputOp,
            RandomSeedOp, ReleaseOp, SweepOp, TextOp, ThreadCountOp, memref::AllocOp,
            memref::AllocaOp>([&](auto known) {
        lower(lowering, known);
        return success();
      })
      .Default(failure());
}
