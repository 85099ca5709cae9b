// RUN: tensorc-opt %s --tensorc-hoist-slices | FileCheck %s

// CHECK-LABEL: func @product_computes_one_row
// CHECK:         %[[ROW:.*]] = tensor.extract_slice %arg0[%arg3, 0] [1, 4]
// CHECK:         linalg.matmul ins(%[[ROW]], %arg1 {{.*}} -> tensor<1x9xf32>
func.func @product_computes_one_row(%x: tensor<?x4xf32>, %w: tensor<4x9xf32>, %init: tensor<?x9xf32>, %i: index) -> tensor<9xf32> {
  %all = linalg.matmul ins(%x, %w : tensor<?x4xf32>, tensor<4x9xf32>) outs(%init : tensor<?x9xf32>) -> tensor<?x9xf32>
  %row = tensor.extract_slice %all[%i, 0] [1, 9] [1, 1] : tensor<?x9xf32> to tensor<9xf32>
  return %row : tensor<9xf32>
}

// CHECK-LABEL: func @product_with_another_reader_stays_whole
// CHECK:         linalg.matmul ins(%arg0,
// CHECK-NOT:     linalg.matmul
func.func @product_with_another_reader_stays_whole(%x: tensor<?x4xf32>, %w: tensor<4x9xf32>, %init: tensor<?x9xf32>) -> (tensor<9xf32>, tensor<?x9xf32>) {
  %all = linalg.matmul ins(%x, %w : tensor<?x4xf32>, tensor<4x9xf32>) outs(%init : tensor<?x9xf32>) -> tensor<?x9xf32>
  %row = tensor.extract_slice %all[0, 0] [1, 9] [1, 1] : tensor<?x9xf32> to tensor<9xf32>
  return %row, %all : tensor<9xf32>, tensor<?x9xf32>
}

// CHECK-LABEL: func @product_stays_outside_a_loop
// CHECK:         linalg.matmul ins(%arg0,
// CHECK:         scf.for
// CHECK-NOT:     linalg.matmul
func.func @product_stays_outside_a_loop(%x: tensor<?x4xf32>, %w: tensor<4x9xf32>, %init: tensor<?x9xf32>, %first: tensor<9xf32>, %n: index) -> tensor<9xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %all = linalg.matmul ins(%x, %w : tensor<?x4xf32>, tensor<4x9xf32>) outs(%init : tensor<?x9xf32>) -> tensor<?x9xf32>
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %first) -> tensor<9xf32> {
    %row = tensor.extract_slice %all[%i, 0] [1, 9] [1, 1] : tensor<?x9xf32> to tensor<9xf32>
    %next = arith.addf %sum, %row : tensor<9xf32>
    scf.yield %next : tensor<9xf32>
  }
  return %last : tensor<9xf32>
}
