// RUN: tensorc-opt %s --tensorc-generalize --tensorc-propagate-layouts --split-input-file | FileCheck %s

// CHECK-LABEL: func @transposes_cancel_across_an_elementwise_op
// CHECK:         %[[Y:.+]] = linalg.generic {{.*}} ins(%arg0 : tensor<5x7xf32>) outs(%{{.+}} : tensor<5x7xf32>)
// CHECK-NOT:     linalg.generic
// CHECK:         return %[[Y]]
func.func @transposes_cancel_across_an_elementwise_op(%x: tensor<5x7xf32>) -> tensor<5x7xf32> {
  %e = tensor.empty() : tensor<7x5xf32>
  %t = linalg.transpose ins(%x : tensor<5x7xf32>) outs(%e : tensor<7x5xf32>) permutation = [1, 0]
  %y = linalg.exp ins(%t : tensor<7x5xf32>) outs(%e : tensor<7x5xf32>) -> tensor<7x5xf32>
  %f = tensor.empty() : tensor<5x7xf32>
  %r = linalg.transpose ins(%y : tensor<7x5xf32>) outs(%f : tensor<5x7xf32>) permutation = [1, 0]
  return %r : tensor<5x7xf32>
}

// -----

// CHECK-LABEL: func @transposes_cancel_across_slice_and_concat
// CHECK:         %[[SLICE:.+]] = tensor.extract_slice %arg0[0, 1] [5, 2] [1, 1]
// CHECK:         %[[JOINED:.+]] = tensor.concat dim(1) %[[SLICE]], %arg0
// CHECK:         return %[[JOINED]]
func.func @transposes_cancel_across_slice_and_concat(%x: tensor<5x7xf32>) -> tensor<5x9xf32> {
  %e = tensor.empty() : tensor<7x5xf32>
  %t = linalg.transpose ins(%x : tensor<5x7xf32>) outs(%e : tensor<7x5xf32>) permutation = [1, 0]
  %s = tensor.extract_slice %t[1, 0] [2, 5] [1, 1] : tensor<7x5xf32> to tensor<2x5xf32>
  %c = tensor.concat dim(0) %s, %t : (tensor<2x5xf32>, tensor<7x5xf32>) -> tensor<9x5xf32>
  %f = tensor.empty() : tensor<5x9xf32>
  %r = linalg.transpose ins(%c : tensor<9x5xf32>) outs(%f : tensor<5x9xf32>) permutation = [1, 0]
  return %r : tensor<5x9xf32>
}

// -----

// CHECK:       #[[READ:.+]] = affine_map<(d0, d1) -> (d0, 0)>
// CHECK-LABEL: func @reads_through_collapse_and_broadcast
// CHECK:         indexing_maps = [#{{.+}}, #[[READ]], #{{.+}}]{{.*}} ins(%arg0, %arg1 :
func.func @reads_through_collapse_and_broadcast(%x: tensor<5x7xf32>, %m: tensor<5x1xf32>) -> tensor<5x7xf32> {
  %c = tensor.collapse_shape %m [[0, 1]] : tensor<5x1xf32> into tensor<5xf32>
  %e = tensor.empty() : tensor<5x7xf32>
  %b = linalg.broadcast ins(%c : tensor<5xf32>) outs(%e : tensor<5x7xf32>) dimensions = [1]
  %y = linalg.sub ins(%x, %b : tensor<5x7xf32>, tensor<5x7xf32>) outs(%e : tensor<5x7xf32>) -> tensor<5x7xf32>
  return %y : tensor<5x7xf32>
}
