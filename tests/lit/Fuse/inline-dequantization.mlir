// RUN: tensorc-opt %s --tensorc-inline-dequantization | FileCheck %s

#whole = affine_map<(k, n) -> (k, n)>
#column = affine_map<(k, n) -> (n)>
#maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]

// CHECK-LABEL: func @product_reads_the_bytes_and_their_scales
// CHECK:         linalg.generic {{.*}} ins({{.*}} : tensor<?x2xf32>, tensor<2x3xi8>, tensor<3xf32>)
// CHECK:           arith.sitofp
// CHECK-NOT:     linalg.generic
func.func @product_reads_the_bytes_and_their_scales(%x: tensor<?x2xf32>, %y: tensor<?x3xf32>) -> tensor<?x3xf32> {
  %bytes = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi8>
  %scales = arith.constant dense<[0.5, 0.25, 2.0]> : tensor<3xf32>
  %e = tensor.empty() : tensor<2x3xf32>
  %w = linalg.generic {indexing_maps = [#whole, #column, #whole], iterator_types = ["parallel", "parallel"]}
      ins(%bytes, %scales : tensor<2x3xi8>, tensor<3xf32>) outs(%e : tensor<2x3xf32>) {
  ^bb0(%byte: i8, %scale: f32, %old: f32):
    %real = arith.sitofp %byte : i8 to f32
    %weight = arith.mulf %real, %scale : f32
    linalg.yield %weight : f32
  } -> tensor<2x3xf32>
  %r = linalg.generic {indexing_maps = #maps, iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%x, %w : tensor<?x2xf32>, tensor<2x3xf32>) outs(%y : tensor<?x3xf32>) {
  ^bb0(%p: f32, %q: f32, %sum: f32):
    %term = arith.mulf %p, %q : f32
    %next = arith.addf %sum, %term : f32
    linalg.yield %next : f32
  } -> tensor<?x3xf32>
  return %r : tensor<?x3xf32>
}
