// The two kinds of kernel that a `tensorc.matrix` becomes.
//
// A kernel's arguments are the number of problems, the sizes m, n, r and s, and then the operands.
#pragma once

#include "compiler/Dialect/Ops.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace tensorc {

/// The letters of the sizes that a kernel takes, in order.
constexpr StringLiteral matrixSizeNames = "mnrs";
constexpr unsigned matrixScalarCount = 1 + matrixSizeNames.size();

/// The operand and the axis of it that `name` stands for, if the routine has that size.
std::optional<std::pair<Value, int64_t>> findProblemAxis(MatrixOp op, char name);

/// Whether `op` has small static matrices, and a routine that does the same steps for all of them.
bool canUnroll(MatrixOp op);

/// Fills `kernel` with code that solves a problem in each lane of a vector.
void buildUnrolledKernel(ImplicitLocOpBuilder &b, MatrixOp op, func::FuncOp kernel);

/// Fills `kernel` with a call of runtime/matrix for each problem.
void buildLibraryKernel(ImplicitLocOpBuilder &b, MatrixOp op, func::FuncOp kernel,
                        SymbolTable &symbols);

} // namespace tensorc
