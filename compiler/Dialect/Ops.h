// The tensorc dialect.
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "compiler/Dialect/Dialect.h.inc"
#include "compiler/Dialect/Enums.h.inc"
#define GET_OP_CLASSES
#include "compiler/Dialect/Ops.h.inc"
