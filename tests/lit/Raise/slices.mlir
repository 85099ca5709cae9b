// RUN: tensorc-opt %s --tensorc-slice-scatters --tensorc-compose-slices | FileCheck %s

// y[2:5, i] = v, at positions made from a constant grid.
// CHECK-LABEL: func @slices_scatter_at_grid
// CHECK:         scf.for %[[I:[^ ]*]] =
// CHECK-NEXT:      tensor.insert_slice %arg0 into %{{.*}}[2, %[[I]]] [3, 1] [1, 1]
// CHECK:         scf.for
// CHECK:           tensorc.scatter
#each = affine_map<(d0, d1) -> (d0, d1)>
#last = affine_map<(d0, d1) -> (d1)>
func.func @slices_scatter_at_grid(%v: tensor<3xf32>, %init: tensor<6x4xf32>) -> tensor<6x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %zero = arith.constant 0 : i64
  %grid = arith.constant dense<[[2, 0], [3, 0], [4, 0]]> : tensor<3x2xi64>
  %inRange = scf.for %i = %c0 to %c4 step %c1 iter_args(%y = %init) -> tensor<6x4xf32> {
    %column = arith.index_cast %i : index to i64
    %shift = tensor.from_elements %zero, %column : tensor<2xi64>
    %positions = linalg.elementwise kind=#linalg.elementwise_kind<add> indexing_maps = [#each, #last, #each] ins(%grid, %shift : tensor<3x2xi64>, tensor<2xi64>) outs(%grid : tensor<3x2xi64>) -> tensor<3x2xi64>
    %next = tensorc.scatter assign %v at %positions outs(%y) : tensor<3xf32>, tensor<3x2xi64> -> tensor<6x4xf32>
    scf.yield %next : tensor<6x4xf32>
  }
  // A scatter skips what is out of range, as the last trip's column is, and a slice would not.
  %r = scf.for %i = %c0 to %c5 step %c1 iter_args(%y = %inRange) -> tensor<6x4xf32> {
    %column = arith.index_cast %i : index to i64
    %shift = tensor.from_elements %zero, %column : tensor<2xi64>
    %positions = linalg.elementwise kind=#linalg.elementwise_kind<add> indexing_maps = [#each, #last, #each] ins(%grid, %shift : tensor<3x2xi64>, tensor<2xi64>) outs(%grid : tensor<3x2xi64>) -> tensor<3x2xi64>
    %next = tensorc.scatter assign %v at %positions outs(%y) : tensor<3xf32>, tensor<3x2xi64> -> tensor<6x4xf32>
    scf.yield %next : tensor<6x4xf32>
  }
  return %r : tensor<6x4xf32>
}

// CHECK-LABEL: func @composes_slices
// CHECK:         scf.for %[[I:[^ ]*]] =
// CHECK-NEXT:      %[[PART:.*]] = tensor.extract_slice %arg0[%[[I]], 3] [1, 2] [1, 4] : {{.*}} to tensor<2xf32>
// CHECK-NEXT:      tensor.insert_slice %[[PART]]
func.func @composes_slices(%x: tensor<4x9xf32>, %init: tensor<4x2xf32>) -> tensor<4x2xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %r = scf.for %i = %c0 to %c4 step %c1 iter_args(%y = %init) -> tensor<4x2xf32> {
    %odd = tensor.extract_slice %x[%i, 1] [1, 4] [1, 2] : tensor<4x9xf32> to tensor<1x4xf32>
    %flat = tensor.collapse_shape %odd [[0, 1]] : tensor<1x4xf32> into tensor<4xf32>
    %pair = tensor.extract_slice %flat[1] [2] [2] : tensor<4xf32> to tensor<2xf32>
    %row = tensor.expand_shape %pair [[0, 1]] output_shape [1, 2] : tensor<2xf32> into tensor<1x2xf32>
    %next = tensor.insert_slice %row into %y[%i, 0] [1, 2] [1, 1] : tensor<1x2xf32> into tensor<4x2xf32>
    scf.yield %next : tensor<4x2xf32>
  }
  return %r : tensor<4x2xf32>
}
