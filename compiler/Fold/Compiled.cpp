#include "compiler/Fold/Compiled.h"

#include "compiler/Dialect/Attributes.h"
#include "compiler/Support/Constants.h"
#include "compiler/Support/OpKinds.h"
#include "mlir/Analysis/TopologicalSortUtils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace tensorc;

bool tensorc::isSafeToRun(Operation *op) {
  auto mayFault = [](Operation *part) {
    return isa<tensor::ExtractOp, tensor::InsertOp>(part) || isIntegerDivision(part)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return !op->walk(mayFault).wasInterrupted();
}

/// The ops that `values` depend on, each after those whose results it reads.
static SetVector<Operation *> findProducers(ArrayRef<Value> values) {
  SetVector<Value> needed(llvm::from_range, values);
  SetVector<Operation *> ops;
  for (size_t next = 0; next < needed.size(); ++next) {
    Operation *op = needed[next].getDefiningOp();
    if (!ops.insert(op))
      continue;
    needed.insert_range(op->getOperands());
    getUsedValuesDefinedAbove(op->getRegions(), needed);
  }
  return topologicalSort(ops);
}

std::optional<Constants> tensorc::evaluateCompiled(ArrayRef<Value> values, ModuleRunner run) {
  ImplicitLocOpBuilder b(values.front().getLoc(), values.front().getContext());
  OwningOpRef<ModuleOp> module = ModuleOp::create(b.getLoc());
  writeTarget(*module, readTarget(values.front().getDefiningOp()));
  b.setInsertionPointToStart(module->getBody());
  auto function = func::FuncOp::create(b, "main", b.getFunctionType({}, {}));
  b.setInsertionPointToStart(function.addEntryBlock());

  // Weights become arguments, so that they are neither packed nor written to a library.
  SmallVector<ElementsAttr> inputs;
  IRMapping copies;
  for (Operation *op : findProducers(values)) {
    Value result = op->getResult(0);
    ElementsAttr constant = getConstantTensor(result);
    if (isa_and_present<DenseResourceElementsAttr>(constant)) {
      inputs.push_back(constant);
      copies.map(result, function.front().addArgument(result.getType(), op->getLoc()));
    } else {
      b.clone(*op, copies);
    }
  }
  func::ReturnOp::create(b, llvm::map_to_vector(values, [&](Value v) { return copies.lookup(v); }));
  function.setType(b.getFunctionType(function.front().getArgumentTypes(), ValueRange(values)));
  return run(*module, inputs);
}
