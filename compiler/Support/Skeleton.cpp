#include "compiler/Support/Skeleton.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace tensorc;

/// Names, attributes and types are uniqued, so their addresses stand for them.
template <typename Uniqued>
static uintptr_t toWord(Uniqued thing) {
  return reinterpret_cast<uintptr_t>(thing.getAsOpaquePointer());
}

Skeleton::Skeleton(Operation *op) { add(op); }

Skeleton::Skeleton(Block &block) { add(block); }

void Skeleton::define(Value value) {
  numbers.try_emplace(value, numbers.size() + 1);
  words.push_back(toWord(value.getType()));
}

void Skeleton::add(Operation *op) {
  words.insert(words.end(), {toWord(op->getName()), toWord(op->getAttrDictionary()),
                             op->getNumOperands(), op->getNumResults()});
  for (OpOperand &use : op->getOpOperands()) {
    words.push_back(numbers.lookup(use.get()));
    if (words.back() == 0)
      openUses.push_back(&use);
  }
  for (Region &region : op->getRegions()) {
    words.push_back(region.getBlocks().size());
    for (Block &block : region)
      add(block);
  }
  for (Value result : op->getResults())
    define(result);
}

void Skeleton::add(Block &block) {
  words.push_back(block.getNumArguments());
  for (Value argument : block.getArguments())
    define(argument);
  for (Operation &op : block)
    if (!isa<arith::ConstantOp>(op))
      add(&op);
  words.push_back(0);
}
