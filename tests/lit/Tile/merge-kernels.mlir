// RUN: tensorc-opt %s --tensorc-merge-kernels | FileCheck %s

// CHECK:         %[[ONE:.*]] = arith.constant 1 : index
// CHECK:         tensorc.launch @first(%{{.*}}, %[[ONE]] : index, index)
// CHECK:         tensorc.launch @first
// CHECK:         %[[TWO:.*]] = arith.constant 2 : index
// CHECK:         tensorc.launch @first(%{{.*}}, %[[TWO]] : index, index)
// CHECK:       func.func private @first(%[[AT:.*]]: index, %[[VALUE:.*]]: index,
// CHECK:         memref.store %[[VALUE]]
// CHECK-NOT:   func.func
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
