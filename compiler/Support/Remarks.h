// Remarks tell the user what a pass optimised, what it did not, and why.
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/IR/Remarks.h"

namespace tensorc {

inline void remarkPassed(Location loc, StringRef pass, const Twine &what) {
  remark::passed(loc, remark::RemarkOpts::name(pass).category(pass)) << what.str();
}

/// Returns failure, so that a matcher can end with it.
inline LogicalResult remarkMissed(Location loc, StringRef pass, const Twine &why) {
  remark::missed(loc, remark::RemarkOpts::name(pass).category(pass)) << why.str();
  return failure();
}

} // namespace tensorc
