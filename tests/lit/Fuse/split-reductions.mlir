// RUN: tensorc-opt %s --tensorc-split-reductions | FileCheck %s

#all = affine_map<(h, w, c) -> (h, w, c)>
#channels = affine_map<(h, w, c) -> (c)>
#fill = {indexing_maps = [affine_map<(c) -> (c)>], iterator_types = ["parallel"]}
#sum = {indexing_maps = [#all, #channels], iterator_types = ["reduction", "reduction", "parallel"]}

// CHECK-LABEL: func @each_row_of_a_large_image_has_its_sums
// CHECK:         ["parallel", "reduction", "parallel"]} ins(%arg0 : tensor<100x200x32xf32>) outs({{.*}} : tensor<100x32xf32>)
// CHECK:         ["reduction", "parallel"]} ins({{.*}} : tensor<100x32xf32>) outs({{.*}} : tensor<32xf32>)
func.func @each_row_of_a_large_image_has_its_sums(%x: tensor<100x200x32xf32>) -> tensor<32xf32> {
  %zero = arith.constant 0.0 : f32
  %e = tensor.empty() : tensor<32xf32>
  %z = linalg.generic #fill outs(%e : tensor<32xf32>) {
  ^bb0(%old: f32):
    linalg.yield %zero : f32
  } -> tensor<32xf32>
  %sums = linalg.generic #sum ins(%x : tensor<100x200x32xf32>) outs(%z : tensor<32xf32>) {
  ^bb0(%term: f32, %total: f32):
    %next = arith.addf %total, %term : f32
    linalg.yield %next : f32
  } -> tensor<32xf32>
  return %sums : tensor<32xf32>
}

// CHECK-LABEL: func @a_small_image_stays_whole
// CHECK:         ["reduction", "reduction", "parallel"]
func.func @a_small_image_stays_whole(%x: tensor<14x14x32xf32>) -> tensor<32xf32> {
  %zero = arith.constant 0.0 : f32
  %e = tensor.empty() : tensor<32xf32>
  %z = linalg.generic #fill outs(%e : tensor<32xf32>) {
  ^bb0(%old: f32):
    linalg.yield %zero : f32
  } -> tensor<32xf32>
  %sums = linalg.generic #sum ins(%x : tensor<14x14x32xf32>) outs(%z : tensor<32xf32>) {
  ^bb0(%term: f32, %total: f32):
    %next = arith.addf %total, %term : f32
    linalg.yield %next : f32
  } -> tensor<32xf32>
  return %sums : tensor<32xf32>
}
