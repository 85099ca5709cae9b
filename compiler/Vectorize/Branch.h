// A choice at run time between two ways to compute the same values.
#pragma once

#include "compiler/Support/Index.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace tensorc {

/// `then` and `otherwise` emit through `b`, and each return a value or a list of them.
ValueRange emitEither(ImplicitLocOpBuilder &b, Value condition, auto then, auto otherwise) {
  auto yield = [&](auto &emit) {
    return [&](OpBuilder &nested, Location) {
      OpBuilder::InsertionGuard guard(b);
      b.setInsertionPointToEnd(nested.getBlock());
      scf::YieldOp::create(b, emit());
    };
  };
  return scf::IfOp::create(b, condition, yield(then), yield(otherwise)).getResults();
}

} // namespace tensorc
