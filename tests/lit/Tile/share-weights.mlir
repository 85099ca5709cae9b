// RUN: tensorc-opt %s --tensorc-share-weights | FileCheck %s

// A table of 3 rows of 2 elements, and the same in panels of 2 columns.
// CHECK-LABEL: func @main
// CHECK:         tensorc.launch @look_up({{.*}}) ins(%{{.*}} : tensor<2x2x2xf32>)
// CHECK:         tensorc.launch @copy() ins(%{{.*}} : tensor<3x2xf32>)
func.func @main(%i: index, %y: tensor<1xf32>) -> tensor<1xf32> {
  %table = arith.constant dense<[[1., 2.], [3., 4.], [5., 6.]]> : tensor<3x2xf32>
  %panels = arith.constant #tensorc.packed<dense<[[1., 2.], [3., 4.], [5., 6.]]> : tensor<3x2xf32>,
                                           [0, 2, 1, 0, 0, 3, 2, 0, 1, 0, 0, 2, 1]> : tensor<2x2x2xf32>
  %a = tensorc.launch @look_up(%i : index) ins(%table : tensor<3x2xf32>) outs(%y : tensor<1xf32>) -> tensor<1xf32>
  %b = tensorc.launch @product() ins(%panels : tensor<2x2x2xf32>) outs(%a : tensor<1xf32>) -> tensor<1xf32>
  %c = tensorc.launch @copy() ins(%table : tensor<3x2xf32>) outs(%b : tensor<1xf32>) -> tensor<1xf32>
  return %c : tensor<1xf32>
}

// CHECK-LABEL: func private @look_up
// CHECK:         arith.divui %arg0
// CHECK:         arith.remui %arg0
// CHECK:         memref.load %arg1
func.func private @look_up(%i: index, %table: memref<?xf32>, %y: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %element = memref.load %table[%i] : memref<?xf32>
  memref.store %element, %y[%c0] : memref<?xf32>
  return
}

func.func private @product(%panels: memref<?xf32>, %y: memref<?xf32>) {
  return
}

func.func private @copy(%table: memref<?xf32>, %y: memref<?xf32>) {
  memref.copy %table, %y : memref<?xf32> to memref<?xf32>
  return
}
