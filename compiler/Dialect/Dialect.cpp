#include "compiler/Dialect/Forest.h"
#include "compiler/Dialect/Text.h"
#include "mlir/Transforms/InliningUtils.h"

#include "compiler/Dialect/Dialect.cpp.inc"
#include "compiler/Dialect/Enums.cpp.inc"
#define GET_OP_CLASSES
#include "compiler/Dialect/Ops.cpp.inc"

using namespace mlir;

namespace {
/// No op of the dialect depends on which function it stands in.
struct InlineAnything : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;
  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const override { return true; }
  bool isLegalToInline(Region *, Region *, bool, IRMapping &) const override { return true; }
};
} // namespace

void tensorc::TensorcDialect::initialize() {
  addInterfaces<InlineAnything>();
  registerAttributes();
  addOperations<ForestOp>();
  addOperations<
#define GET_OP_LIST
#include "compiler/Dialect/Ops.cpp.inc"
      >();
  addOperations<TextOp>();
}
