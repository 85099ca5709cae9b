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

// The mask of each batch is repeated for its heads, so that the scores keep their three axes.
// CHECK-LABEL: func @repeats_a_small_operand
// CHECK:         %[[SCORES:.+]] = linalg.generic {{.*}} "reduction"
// CHECK:         linalg.generic {{.*}} ins(%arg3 : tensor<2x5xf32>) outs(%{{.+}} : tensor<2x3x5xf32>)
// CHECK:         linalg.generic {{.*}} ins(%[[SCORES]], %{{.+}} : tensor<6x5x5xf32>, tensor<6x5xf32>)
func.func @repeats_a_small_operand(%q: tensor<6x5x4xf32>, %k: tensor<6x4x5xf32>, %c: tensor<6x5x5xf32>, %mask: tensor<2x5xf32>) -> tensor<6x5x5xf32> {
  %p = linalg.batch_matmul ins(%q, %k : tensor<6x5x4xf32>, tensor<6x4x5xf32>) outs(%c : tensor<6x5x5xf32>) -> tensor<6x5x5xf32>
  %r = tensor.expand_shape %p [[0, 1], [2], [3]] output_shape [2, 3, 5, 5] : tensor<6x5x5xf32> into tensor<2x3x5x5xf32>
  %e = tensor.empty() : tensor<2x3x5x5xf32>
  %y = linalg.elementwise kind=#linalg.elementwise_kind<add>
      indexing_maps = [affine_map<(b, h, i, j) -> (b, h, i, j)>, affine_map<(b, h, i, j) -> (b, j)>, affine_map<(b, h, i, j) -> (b, h, i, j)>]
      ins(%r, %mask : tensor<2x3x5x5xf32>, tensor<2x5xf32>) outs(%e : tensor<2x3x5x5xf32>) -> tensor<2x3x5x5xf32>
  %z = tensor.collapse_shape %y [[0, 1], [2], [3]] : tensor<2x3x5x5xf32> into tensor<6x5x5xf32>
  return %z : tensor<6x5x5xf32>
}
