// RUN: tensorc-opt %s --tensorc-share-heads | FileCheck %s

#keys = affine_map<(g, r, t, d) -> (g, t, d)>
#all = affine_map<(g, r, t, d) -> (g, r, t, d)>
#maps = [affine_map<(h, s, t, d) -> (h, s, d)>, affine_map<(h, s, t, d) -> (h, t, d)>,
         affine_map<(h, s, t, d) -> (h, s, t)>]

// The product's loop over 6 heads becomes two, over 2 groups of 3, and nothing merges them first.
// CHECK-LABEL: func @repeated_keys_are_read_by_group
// CHECK-NOT:     tensor.collapse_shape
// CHECK:         ins({{.*}} : tensor<2x3x5x8xf32>, tensor<2x3x7x8xf32>) outs({{.*}} : tensor<2x3x5x7xf32>)
// CHECK:         tensor.collapse_shape {{.*}} into tensor<6x5x7xf32>
func.func @repeated_keys_are_read_by_group(%q: tensor<6x5x8xf32>, %k: tensor<2x7x8xf32>) -> tensor<6x5x7xf32> {
  %zero = arith.constant 0.0 : f32
  %e = tensor.empty() : tensor<2x3x7x8xf32>
  %repeated = linalg.generic {indexing_maps = [#keys, #all], iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%k : tensor<2x7x8xf32>) outs(%e : tensor<2x3x7x8xf32>) {
  ^bb0(%x: f32, %old: f32):
    linalg.yield %x : f32
  } -> tensor<2x3x7x8xf32>
  %heads = tensor.collapse_shape %repeated [[0, 1], [2], [3]] : tensor<2x3x7x8xf32> into tensor<6x7x8xf32>
  %f = tensor.empty() : tensor<6x5x7xf32>
  %z = linalg.generic {indexing_maps = [affine_map<(h, s, t) -> (h, s, t)>], iterator_types = ["parallel", "parallel", "parallel"]}
      outs(%f : tensor<6x5x7xf32>) {
  ^bb0(%old: f32):
    linalg.yield %zero : f32
  } -> tensor<6x5x7xf32>
  %scores = linalg.generic {indexing_maps = #maps, iterator_types = ["parallel", "parallel", "parallel", "reduction"]}
      ins(%q, %heads : tensor<6x5x8xf32>, tensor<6x7x8xf32>) outs(%z : tensor<6x5x7xf32>) {
  ^bb0(%x: f32, %y: f32, %sum: f32):
    %term = arith.mulf %x, %y : f32
    %next = arith.addf %sum, %term : f32
    linalg.yield %next : f32
  } -> tensor<6x5x7xf32>
  return %scores : tensor<6x5x7xf32>
}
