// RUN: tensorc-opt %s --tensorc-form-integer-products --tensorc-fold-constants | FileCheck %s

#whole = affine_map<(i, j) -> (i, j)>
#each = {indexing_maps = [#whole, #whole], iterator_types = ["parallel", "parallel"]}

// The sums of the columns are 4 and 6, and the zero point is 10.
// CHECK-LABEL: func @zero_point_is_taken_out_of_the_sum
// CHECK:         linalg.generic {{.*}} ins(%{{.*}}, %{{.*}} : tensor<3x2xi8>, tensor<2x2xi8>)
// CHECK:           arith.extui
// CHECK:           arith.muli
// CHECK:         arith.constant dense<[40, 60]>
// CHECK:           arith.subi
// CHECK:           arith.mulf {{.*}} fastmath<reassoc>
func.func @zero_point_is_taken_out_of_the_sum(%q: tensor<3x2xi8>, %e: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %zero = arith.constant 0.0 : f32
  %ten = arith.constant 10.0 : f32
  %half = arith.constant 0.5 : f32
  %a = linalg.generic #each ins(%q : tensor<3x2xi8>) outs(%e : tensor<3x2xf32>) {
  ^bb0(%byte: i8, %old: f32):
    %steps = arith.uitofp %byte : i8 to f32
    %moved = arith.subf %steps, %ten : f32
    %real = arith.mulf %moved, %half : f32
    linalg.yield %real : f32
  } -> tensor<3x2xf32>
  %bytes = arith.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi8>
  %empty = tensor.empty() : tensor<2x2xf32>
  %w = linalg.copy ins(%bytes : tensor<2x2xi8>) outs(%empty : tensor<2x2xf32>) -> tensor<2x2xf32>
  %init = linalg.fill ins(%zero : f32) outs(%e : tensor<3x2xf32>) -> tensor<3x2xf32>
  %y = linalg.matmul ins(%a, %w : tensor<3x2xf32>, tensor<2x2xf32>) outs(%init : tensor<3x2xf32>) -> tensor<3x2xf32>
  return %y : tensor<3x2xf32>
}

// CHECK-LABEL: func @float_activations_are_rounded_only_if_allowed
// CHECK:         math.roundeven
// CHECK:         arith.muli
// CHECK-NOT:     arith.muli
// CHECK:         ins(%arg0, %{{.*}} : tensor<3x2xf32>, tensor<2x2xf32>)
func.func @float_activations_are_rounded_only_if_allowed(%a: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %bytes = arith.constant dense<[[1, 1], [-1, -1]]> : tensor<2x2xi8>
  %empty = tensor.empty() : tensor<2x2xf32>
  %w = linalg.copy ins(%bytes : tensor<2x2xi8>) outs(%empty : tensor<2x2xf32>) -> tensor<2x2xf32>
  %y = linalg.matmul {tensorc.rounds_activations} ins(%a, %w : tensor<3x2xf32>, tensor<2x2xf32>) outs(%a : tensor<3x2xf32>) -> tensor<3x2xf32>
  %z = linalg.matmul ins(%a, %w : tensor<3x2xf32>, tensor<2x2xf32>) outs(%y : tensor<3x2xf32>) -> tensor<3x2xf32>
  return %z : tensor<3x2xf32>
}
