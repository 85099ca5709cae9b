// RUN: tensorc-opt %s --tensorc-merge-kernels | FileCheck %s

// CHECK:         tensorc.launch @first
// CHECK:         tensorc.launch @first
// CHECK:         tensorc.launch @other
// CHECK-NOT:   @second
func.func @main(%x: tensor<4xindex>, %y: tensor<9xindex>, %at: index) -> (tensor<4xindex>, tensor<9xindex>) {
  %a = tensorc.launch @first(%at : index) outs(%x : tensor<4xindex>) -> tensor<4xindex>
  %b = tensorc.launch @second(%at : index) outs(%y : tensor<9xindex>) -> tensor<9xindex>
  %c = tensorc.launch @other(%at : index) outs(%b : tensor<9xindex>) -> tensor<9xindex>
  return %a, %c : tensor<4xindex>, tensor<9xindex>
}
func.func private @first(%at: index, %out: memref<?xindex>) {
  %value = arith.constant 1 : index
  memref.store %value, %out[%at] : memref<?xindex>
  return
}
func.func private @second(%at: index, %out: memref<?xindex>) {
  %value = arith.constant 1 : index
  memref.store %value, %out[%at] : memref<?xindex>
  return
}
func.func private @other(%at: index, %out: memref<?xindex>) {
  %value = arith.constant 2 : index
  memref.store %value, %out[%at] : memref<?xindex>
  return
}
