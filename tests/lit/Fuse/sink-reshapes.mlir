// RUN: tensorc-opt %s --tensorc-generalize --tensorc-sink-reshapes | FileCheck %s

// CHECK-LABEL: func @moves_reshape_below_epilogue
// CHECK:         %[[PRODUCT:.+]] = linalg.generic {{.*}} "reduction"
// CHECK:         %[[Y:.+]] = linalg.generic {{.*}} ins(%[[PRODUCT]] : tensor<6x8xf32>)
// CHECK:         tensor.expand_shape %[[Y]]
func.func @moves_reshape_below_epilogue(%x: tensor<6x4xf32>, %w: tensor<4x8xf32>, %c: tensor<6x8xf32>) -> tensor<2x3x8xf32> {
  %p = linalg.matmul ins(%x, %w : tensor<6x4xf32>, tensor<4x8xf32>) outs(%c : tensor<6x8xf32>) -> tensor<6x8xf32>
  %r = tensor.expand_shape %p [[0, 1], [2]] output_shape [2, 3, 8] : tensor<6x8xf32> into tensor<2x3x8xf32>
  %e = tensor.empty() : tensor<2x3x8xf32>
  %y = linalg.tanh ins(%r : tensor<2x3x8xf32>) outs(%e : tensor<2x3x8xf32>) -> tensor<2x3x8xf32>
  return %y : tensor<2x3x8xf32>
}
