#include "compiler/Bufferize/Lifetimes.h"

#include "compiler/Bufferize/Flow.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace tensorc;

/// Extends `temporary` over the uses of every value that may be its buffer.
static void followUses(Temporary &temporary, const DenseMap<Operation *, int64_t> &ends) {
  SetVector<Value> aliases;
  aliases.insert(temporary.alloc);
  for (size_t i = 0; i < aliases.size(); ++i) {
    for (OpOperand &use : aliases[i].getUses()) {
      aliases.insert_range(getOutgoingValues(use));
      Operation *user = use.getOwner();
      while (!user->getParentOp()->isAncestor(temporary.alloc))
        user = user->getParentOp();
      temporary.isCarried |=
          user->hasTrait<OpTrait::IsTerminator>() && isa<LoopLikeOpInterface>(user->getParentOp());
      if (ends.at(user) > temporary.end) {
        temporary.end = ends.at(user);
        temporary.lastUser = user;
      }
    }
  }
}

SmallVector<Temporary> tensorc::findTemporaries(func::FuncOp function) {
  SmallVector<Temporary> temporaries;
  DenseMap<Operation *, int64_t> ends;
  function.walk([&](Operation *op) { // Post-order: an op ends after all that it holds.
    int64_t position = ends.size();
    ends[op] = position;
    if (auto alloc = dyn_cast<memref::AllocOp>(op))
      temporaries.push_back({alloc, position, position, op});
  });
  for (Temporary &temporary : temporaries)
    followUses(temporary, ends);
  return temporaries;
}
