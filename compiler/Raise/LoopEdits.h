// Steps that several of the passes before raising take.
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace tensorc {

/// Replaces `carried` inside the loop and after it, and leaves it for a clean-up to drop.
void stopCarrying(scf::ForOp loop, BlockArgument carried, Value inside, Value after);

/// Resolves indices with what holds on every trip of the loops around them, and cleans up.
void resolveByTrips(func::FuncOp function);

} // namespace tensorc
