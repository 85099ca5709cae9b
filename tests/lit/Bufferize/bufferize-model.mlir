// RUN: tensorc-opt %s --tensorc-bufferize-model | FileCheck %s

// CHECK-LABEL: func @main(%arg0: memref<4xf32>) {
// CHECK:         %[[T:.*]] = memref.alloc
// CHECK:         ins(%arg0 : memref<4xf32>) outs(%[[T]] : memref<4xf32>)
// CHECK:         %[[Y:.*]] = tensorc.output 0
// CHECK:         memref.copy %[[T]], %[[Y]]
!t = tensor<4xf32>
func.func private @kernel(memref<?xf32>, memref<?xf32>)
func.func @main(%x: !t) -> !t {
  %e = tensor.empty() : !t
  %y = tensorc.launch @kernel() ins(%x : !t) outs(%e : !t) -> !t
  return %y : !t
}
