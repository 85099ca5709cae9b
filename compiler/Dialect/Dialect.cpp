#include "compiler/Dialect/Ops.h"

#include "compiler/Dialect/Dialect.cpp.inc"
#include "compiler/Dialect/Enums.cpp.inc"
#define GET_OP_CLASSES
#include "compiler/Dialect/Ops.cpp.inc"

void tensorc::TensorcDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "compiler/Dialect/Ops.cpp.inc"
      >();
}
