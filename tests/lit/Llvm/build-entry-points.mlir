// RUN: tensorc-opt %s --tensorc-build-entry-points | FileCheck %s

// CHECK-LABEL: func @tensorc_model_shapes
// CHECK:         %[[N:.*]] = memref.dim
// CHECK:         tensorc.check shape
// CHECK-NOT:     memref.load
// CHECK:         %[[KNOWN:.*]] = arith.index_cast %[[N]]
// CHECK:         llvm.store %[[KNOWN]]
// CHECK:         %[[UNKNOWN:.*]] = arith.constant -1
// CHECK:         llvm.store %[[UNKNOWN]]
// CHECK-LABEL: func @tensorc_model_run
// CHECK:         tensorc.check shape
// CHECK:         tensorc.output 0
// CHECK-NOT:   @main
func.func @main(%x: memref<?xi64>) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %x, %c0 : memref<?xi64>
  %some = arith.cmpi sgt, %n, %c0 : index
  tensorc.check shape %some, "empty"
  %first = memref.load %x[%c0] : memref<?xi64>
  %m = arith.index_cast %first : i64 to index
  %y = tensorc.output 0 [%n, %m] : memref<?x?xf32>
  return
}
