// RUN: tensorc-opt %s --tensorc-generalize --tensorc-expose-copies | FileCheck %s

// CHECK-LABEL: func @copies_a_returned_slice
// CHECK:         %[[SLICE:.+]] = tensor.extract_slice
// CHECK:         %[[COPY:.+]] = linalg.generic {{.*}} ins(%[[SLICE]] :
// CHECK:         return %[[COPY]]
func.func @copies_a_returned_slice(%x: tensor<8xf32>) -> tensor<4xf32> {
  %s = tensor.extract_slice %x[0] [4] [2] : tensor<8xf32> to tensor<4xf32>
  return %s : tensor<4xf32>
}

// CHECK-LABEL: func @producer_writes_into_the_concatenation
// CHECK:         %[[EXP:.+]] = linalg.generic
// CHECK:         tensor.insert_slice %[[EXP]] into %{{.+}}[0] [4] [1]
// CHECK:         %[[COPY:.+]] = linalg.generic {{.*}} ins(%arg0 :
// CHECK:         tensor.insert_slice %[[COPY]] into %{{.+}}[4] [4] [1]
func.func @producer_writes_into_the_concatenation(%x: tensor<4xf32>) -> tensor<8xf32> {
  %e = tensor.empty() : tensor<4xf32>
  %a = linalg.exp ins(%x : tensor<4xf32>) outs(%e : tensor<4xf32>) -> tensor<4xf32>
  %y = tensor.concat dim(0) %a, %x : (tensor<4xf32>, tensor<4xf32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// CHECK-LABEL: func @keeps_the_pad_of_a_window
// CHECK:         tensor.pad
// CHECK-NOT:     tensor.insert_slice
func.func @keeps_the_pad_of_a_window(%x: tensor<8xf32>, %w: tensor<3xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  %zero = arith.constant 0.0 : f32
  %p = tensor.pad %x low[1] high[1] {
  ^bb0(%i: index):
    tensor.yield %zero : f32
  } : tensor<8xf32> to tensor<10xf32>
  %r = linalg.conv_1d ins(%p, %w : tensor<10xf32>, tensor<3xf32>) outs(%y : tensor<8xf32>) -> tensor<8xf32>
  return %r : tensor<8xf32>
}

// CHECK-LABEL: func @pads_after_splitting_groups
// CHECK:         %[[GROUPS:.+]] = tensor.expand_shape %arg0
// CHECK:         %[[PADDED:.+]] = tensor.pad %[[GROUPS]] low[1, 0, 0] high[1, 0, 0]
// CHECK:         linalg.generic {{.*}} ins(%[[PADDED]]
func.func @pads_after_splitting_groups(%x: tensor<6x8xf32>, %w: tensor<3xf32>, %y: tensor<6x2x4xf32>) -> tensor<6x2x4xf32> {
  %zero = arith.constant 0.0 : f32
  %p = tensor.pad %x low[1, 0] high[1, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %zero : f32
  } : tensor<6x8xf32> to tensor<8x8xf32>
  %g = tensor.expand_shape %p [[0], [1, 2]] output_shape [8, 2, 4] : tensor<8x8xf32> into tensor<8x2x4xf32>
  %r = linalg.generic {indexing_maps = [affine_map<(i, g, c, k) -> (i + k, g, c)>, affine_map<(i, g, c, k) -> (k)>,
                                        affine_map<(i, g, c, k) -> (i, g, c)>],
                       iterator_types = ["parallel", "parallel", "parallel", "reduction"]}
      ins(%g, %w : tensor<8x2x4xf32>, tensor<3xf32>) outs(%y : tensor<6x2x4xf32>) {
  ^bb0(%a: f32, %b: f32, %sum: f32):
    %next = arith.addf %sum, %a : f32
    linalg.yield %next : f32
  } -> tensor<6x2x4xf32>
  return %r : tensor<6x2x4xf32>
}

// -----

// CHECK-LABEL: func @concatenation_starts_from_an_earlier_one
// CHECK:         tensor.insert_slice {{.*}}[0] [4] [1] : tensor<4xf32> into tensor<6xf32>
// CHECK:         tensor.insert_slice {{.*}}[4] [2] [1] : tensor<2xf32> into tensor<6xf32>
func.func @concatenation_starts_from_an_earlier_one(%a: tensor<2xf32>, %b: tensor<2xf32>, %c: tensor<2xf32>)
    -> (tensor<4xf32>, tensor<6xf32>) {
  %ab = tensor.concat dim(0) %a, %b : (tensor<2xf32>, tensor<2xf32>) -> tensor<4xf32>
  %abc = tensor.concat dim(0) %a, %b, %c : (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<6xf32>
  return %ab, %abc : tensor<4xf32>, tensor<6xf32>
}
