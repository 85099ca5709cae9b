// Makes the two functions of runtime/include/tensorc/abi.h out of the model's function.
//
// `tensorc_model_run` is that function, reading its arguments from the runtime's arrays.
// `tensorc_model_shapes` is a copy of its prologue, which then writes the sizes of the outputs.

#include "compiler/Bufferize/Prologue.h"
#include "compiler/Dialect/Ops.h"
#include "compiler/Llvm/Calls.h"
#include "compiler/Llvm/Passes.h"
#include "compiler/Support/Signature.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

#include <map>

namespace tensorc {
#define GEN_PASS_DEF_BUILDENTRYPOINTSPASS
#include "compiler/Llvm/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;

static Value loadElement(OpBuilder &b, Location loc, Type type, Value array, int64_t index) {
  return LLVM::LoadOp::create(
      b, loc, type, createElementAddress(b, loc, type, array, static_cast<int32_t>(index)));
}

/// The buffer of an argument, as a cast of the values that it will be lowered to.
static Value loadArgument(OpBuilder &b, BlockArgument argument, Value data, Value shapes) {
  Location loc = argument.getLoc();
  auto type = cast<MemRefType>(argument.getType());
  Type pointer = getPointerType(b);
  SmallVector<Value> parts = {data ? loadElement(b, loc, pointer, data, argument.getArgNumber())
                                   : LLVM::ZeroOp::create(b, loc, pointer)};
  Value shape = loadElement(b, loc, pointer, shapes, argument.getArgNumber());
  for (int64_t axis = 0; axis < type.getRank(); ++axis)
    if (type.isDynamicDim(axis))
      parts.push_back(
          castIndex(b, loc, loadElement(b, loc, b.getI64Type(), shape, axis), b.getIndexType()));
  return UnrealizedConversionCastOp::create(b, loc, type, parts).getResult(0);
}

/// Makes a function of three pointers that returns success, and puts `b` at its start.
static func::FuncOp createEntryPoint(OpBuilder &b, func::FuncOp model, StringRef name) {
  b.setInsertionPoint(model);
  auto entry = func::FuncOp::create(
      b, model.getLoc(), name,
      b.getFunctionType(SmallVector<Type>(3, getPointerType(b)), b.getI32Type()));
  b.setInsertionPointToStart(entry.addEntryBlock());
  func::ReturnOp::create(b, model.getLoc(), createInteger(b, model.getLoc(), 0, 32));
  b.setInsertionPointToStart(&entry.front());
  return entry;
}

/// The size on `axis` of whichever of `outputs` runs, in terms of the copied prologue. Null if data
/// decides it. All of `outputs` are in `block`, directly or in the arms of one `scf.if`.
static Value findOutputSize(OpBuilder &b, const IRMapping &copies, Block &block,
                            ArrayRef<OutputOp> outputs, size_t axis) {
  OutputOp first = outputs.front();
  auto branch = dyn_cast<scf::IfOp>(block.findAncestorOpInBlock(*first));
  if (!branch)
    return copies.lookupOrNull(first.getSizes()[axis]);
  size_t thenCount = llvm::count_if(
      outputs, [&](OutputOp op) { return branch.thenBlock()->findAncestorOpInBlock(*op); });
  Value thenSize =
      findOutputSize(b, copies, *branch.thenBlock(), outputs.take_front(thenCount), axis);
  Value elseSize =
      findOutputSize(b, copies, *branch.elseBlock(), outputs.drop_front(thenCount), axis);
  if (thenSize == elseSize)
    return thenSize;
  Value condition = copies.lookupOrNull(branch.getCondition());
  if (!condition || !thenSize || !elseSize)
    return {};
  return arith::SelectOp::create(b, branch.getLoc(), condition, thenSize, elseSize);
}

static void buildShapesFunction(func::FuncOp model) {
  OpBuilder b(model.getContext());
  func::FuncOp entry = createEntryPoint(b, model, "tensorc_model_shapes");
  IRMapping copies;
  for (BlockArgument argument : model.getArguments())
    copies.map(argument, loadArgument(b, argument, /*data=*/{}, entry.getArgument(1)));
  for (Operation &op :
       llvm::make_range(model.front().begin(), findPrologueEnd(model)->getIterator()))
    b.clone(op, copies);

  std::map<int64_t, SmallVector<OutputOp>> outputs;
  model.walk([&](OutputOp op) { outputs[static_cast<int64_t>(op.getIndex())].push_back(op); });
  Location loc = model.getLoc();
  auto storeSize = [&](int64_t index, int32_t axis, Value size) {
    Value shape = loadElement(b, loc, getPointerType(b), entry.getArgument(2), index);
    size = size ? toMachineValue(b, loc, size) : createInteger(b, loc, -1);
    LLVM::StoreOp::create(b, loc, size, createElementAddress(b, loc, b.getI64Type(), shape, axis));
  };
  for (auto &[index, ops] : outputs)
    for (int32_t axis = 0; axis < ops.front().getType().getRank(); ++axis)
      storeSize(index, axis, findOutputSize(b, copies, model.front(), ops, axis));
  for (ExtendOp op : model.getOps<ExtendOp>())
    for (int32_t axis = 0; axis < op.getType().getRank(); ++axis)
      storeSize(op.getIndexAttr().getInt(), axis, copies.lookupOrNull(op.getSizes()[axis]));
}

static void replaceWithRunFunction(func::FuncOp model) {
  OpBuilder b(model.getContext());
  func::FuncOp entry = createEntryPoint(b, model, "tensorc_model_run");
  for (BlockArgument argument : model.getArguments())
    argument.replaceAllUsesWith(
        loadArgument(b, argument, entry.getArgument(1), entry.getArgument(2)));
  model.front().getTerminator()->erase();
  entry.front().getOperations().splice(b.getInsertionPoint(), model.front().getOperations());
  model.erase();
}

namespace {
struct BuildEntryPointsPass : tensorc::impl::BuildEntryPointsPassBase<BuildEntryPointsPass> {
  void runOnOperation() override {
    func::FuncOp model = getModelFunction(getOperation());
    if (!model || model.getNumResults() != 0 ||
        !llvm::all_of(model.getArgumentTypes(), llvm::IsaPred<MemRefType>)) {
      getOperation().emitError("expected one public function that has been bufferized");
      return signalPassFailure();
    }
    buildShapesFunction(model);
    replaceWithRunFunction(model);
  }
};
} // namespace
