#include "compiler/Vectorize/SharedFunctions.h"

#include "compiler/Support/Skeleton.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace tensorc;

void SharedCall::pass(Index &index, int64_t factor) {
  indices.emplace_back(&index, factor);
  key.push_back(-factor);
}

void SharedCall::passIfLarge(Index &index, int64_t limit, int64_t factor) {
  if (int64_t value = index.estimate(-1); value >= 0 && value <= limit)
    key.push_back(value);
  else
    pass(index, index.isMultipleOf(factor) ? factor : 1);
}

void SharedCall::pass(Value &value) {
  values.insert(value);
  places.push_back(&value);
  key.push_back(llvm::find(values, value) - values.begin());
  key.push_back(reinterpret_cast<uintptr_t>(value.getType().getAsOpaquePointer()));
}

void SharedCall::include(Block &body) {
  Skeleton skeleton(body);
  llvm::append_range(key, skeleton.words);
  for (OpOperand *use : skeleton.openUses) {
    Value value = use->get();
    if (auto constant = value.getDefiningOp<arith::ConstantOp>()) {
      key.push_back(reinterpret_cast<uintptr_t>(constant.getValue().getAsOpaquePointer()));
      continue;
    }
    pass(value);
    places.pop_back();
  }
}

void SharedFunctions::call(ImplicitLocOpBuilder &b, const SharedCall &call,
                           function_ref<void()> emitBody) {
  Values arguments(call.values.getArrayRef());
  for (auto [index, factor] : call.indices)
    arguments.push_back((*index / factor).toValue(b));

  func::FuncOp &function = functions[{call.name, call.key}];
  if (!function) {
    OpBuilder::InsertionGuard guard(b);
    function =
        func::FuncOp::create(b.getLoc(), call.name, b.getFunctionType(ValueRange(arguments), {}));
    function.setPrivate();
    function.setNoInline(true);
    symbols.insert(function);
    b.setInsertionPointToStart(function.addEntryBlock());
    DenseMap<Value, Value> inside;
    for (auto [value, argument] : llvm::zip(call.values, function.getArguments())) {
      inside[value] = argument;
      origins[argument] = Value(getOrigin(value));
    }
    for (Value *place : call.places)
      *place = inside[*place];
    for (auto [index, argument] :
         llvm::zip(call.indices, function.getArguments().drop_front(call.values.size())))
      *index.first = Index(b, Value(argument)) * index.second;
    emitBody();
    func::ReturnOp::create(b);

    // What is left of the caller are the values that an included body captures.
    b.setInsertionPointToStart(&function.front());
    function.walk([&](Operation *op) {
      for (OpOperand &use : op->getOpOperands()) {
        if (function.getBody().isAncestor(use.get().getParentRegion()))
          continue;
        Value &own = inside[use.get()];
        if (!own)
          own = b.clone(*use.get().getDefiningOp())->getResult(0);
        use.set(own);
      }
    });
  }
  func::CallOp::create(b, function, arguments);
}
