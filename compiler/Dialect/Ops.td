// The ops that Ops.h declares, a file per family.

include "compiler/Dialect/BatchOps.td"

include "compiler/Dialect/ShapeOps.td"

include "compiler/Dialect/KernelOps.td"

include "compiler/Dialect/SequentialOps.td"

include "compiler/Dialect/MemoryOps.td"

include "compiler/Dialect/MatrixOps.td"
