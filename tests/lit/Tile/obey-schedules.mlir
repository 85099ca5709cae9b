// RUN: tensorc-opt %s --tensorc-tile-kernels --split-input-file --verify-diagnostics | FileCheck %s

#same = affine_map<(i) -> (i)>

// CHECK-LABEL: func private @tiles_have_the_scheduled_size
// CHECK:         scf.forall (%{{.+}}) in (25)
// CHECK:           linalg.generic {{.*}} outs(%{{.+}} : memref<40xf32
func.func private @tiles_have_the_scheduled_size(%x: tensor<1000xf32>) -> tensor<1000xf32>
    attributes {tensorc.kernel, tensorc.schedule = #tensorc.schedule<rows [<axis = 0, step = 8>], elements = 40>} {
  %e = tensor.empty() : tensor<1000xf32>
  %r = linalg.generic {indexing_maps = [#same, #same], iterator_types = ["parallel"]}
      ins(%x : tensor<1000xf32>) outs(%e : tensor<1000xf32>) {
  ^bb0(%p: f32, %old: f32):
    linalg.yield %p : f32
  } -> tensor<1000xf32>
  return %r : tensor<1000xf32>
}

// -----

#same = affine_map<(i) -> (i)>

// expected-error @below {{does not suit the kernel}}
func.func private @algorithm_must_suit(%x: tensor<8xf32>) -> tensor<8xf32>
    attributes {tensorc.kernel, tensorc.schedule = #tensorc.schedule<winograd4, elements = 30>} {
  %e = tensor.empty() : tensor<8xf32>
  %r = linalg.generic {indexing_maps = [#same, #same], iterator_types = ["parallel"]}
      ins(%x : tensor<8xf32>) outs(%e : tensor<8xf32>) {
  ^bb0(%p: f32, %old: f32):
    linalg.yield %p : f32
  } -> tensor<8xf32>
  return %r : tensor<8xf32>
}

// -----

#maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]

// Three rows of k become two pairs of bytes, the second completed by zeros.
// CHECK-LABEL: func @integer_weights_are_packed_in_groups
// CHECK:         arith.constant dense<{{\[\[\[}}1, 4, 2, 5, 3, 6, 0, {{.*}}], [7, 0, 8, 0, 9, 0, 0, {{.*}}]]]> : tensor<1x2x32xi8>
// CHECK:         linalg.batch_reduce_matmul {{.*}}"avx-i16-i8", streams = true{{.*}} memref<2x6x2xi16{{.*}}, memref<2x2x8xi8
func.func @integer_weights_are_packed_in_groups(%x: tensor<6x3xi16>, %y: tensor<6x3xi32>) -> tensor<6x3xi32> {
  %w = arith.constant dense<[[1, 2, 3], [4, 5, 6], [7, 8, 9]]> : tensor<3x3xi8>
  %r = call @pairs(%x, %w, %y) : (tensor<6x3xi16>, tensor<3x3xi8>, tensor<6x3xi32>) -> tensor<6x3xi32>
  return %r : tensor<6x3xi32>
}
func.func private @pairs(%x: tensor<6x3xi16>, %w: tensor<3x3xi8> {tensorc.constant}, %y: tensor<6x3xi32>) -> tensor<6x3xi32>
    attributes {tensorc.kernel, tensorc.schedule = #tensorc.schedule<gemm [<axis = 0>], elements = 999, parallel_axis = 1>} {
  %r = linalg.generic {indexing_maps = #maps, iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%x, %w : tensor<6x3xi16>, tensor<3x3xi8>) outs(%y : tensor<6x3xi32>)
      attrs = {tensorc.gemm = #tensorc.gemm<micro_kernel = "avx-i16-i8">} {
  ^bb0(%p: i16, %q: i8, %sum: i32):
    %u = arith.extsi %p : i16 to i32
    %v = arith.extsi %q : i8 to i32
    %term = arith.muli %u, %v : i32
    %next = arith.addi %sum, %term : i32
    linalg.yield %next : i32
  } -> tensor<6x3xi32>
  return %r : tensor<6x3xi32>
}

// -----

#maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]

// CHECK-LABEL: func private @long_sum_goes_in_blocks
// CHECK:         arith.extf {{.*}} to f64
// CHECK:         scf.for
// CHECK:           linalg.fill
// CHECK:           linalg.batch_reduce_matmul {{.*}} memref<1x6x250xf32
// CHECK:           arith.addf {{.*}} : f64
// CHECK:         arith.truncf
func.func private @long_sum_goes_in_blocks(%x: tensor<12x1000xf32>, %w: tensor<1000x16xf32>, %y: tensor<12x16xf32>) -> tensor<12x16xf32>
    attributes {tensorc.kernel, tensorc.schedule = #tensorc.schedule<gemm [<axis = 0>], elements = 9000, parallel_axis = 1>} {
  %r = linalg.generic {indexing_maps = #maps, iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%x, %w : tensor<12x1000xf32>, tensor<1000x16xf32>) outs(%y : tensor<12x16xf32>)
      attrs = {tensorc.gemm = #tensorc.gemm<micro_kernel = "avx-f32", block_depth = 300>} {
  ^bb0(%p: f32, %q: f32, %sum: f32):
    %term = arith.mulf %p, %q : f32
    %next = arith.addf %sum, %term : f32
    linalg.yield %next : f32
  } -> tensor<12x16xf32>
  return %r : tensor<12x16xf32>
}

// -----

#image = affine_map<(y, x, f, i, j, c) -> (y + i, x + j, c)>
#taps = affine_map<(y, x, f, i, j, c) -> (i, j, c, f)>
#result = affine_map<(y, x, f, i, j, c) -> (y, x, f)>
#all = affine_map<(y, x, f) -> (y, x, f)>

// The filters are stored both transformed and as they are, for the tiles that the guard stops.
// CHECK-LABEL: func @winograd_has_a_guard
// CHECK:         tensorc.launch @convolve() ins({{.*}}, tensor<1x4x4x2x16xf32>, tensor<1x3x3x2x16xf32>)
// CHECK:         arith.maxsi {{.*}} : i32
// CHECK:         linalg.batch_reduce_matmul {{.*}}streams = true{{.*}} memref<1x4x2xf32
// CHECK:         scf.if
// CHECK:           linalg.batch_reduce_matmul {{.*}} memref<1x2x2xf32
func.func @winograd_has_a_guard(%x: tensor<6x6x2xf32>) -> tensor<4x4x3xf32> {
  %w = arith.constant dense<1.0> : tensor<3x3x2x3xf32>
  %r = call @convolve(%x, %w) : (tensor<6x6x2xf32>, tensor<3x3x2x3xf32>) -> tensor<4x4x3xf32>
  return %r : tensor<4x4x3xf32>
}
func.func private @convolve(%x: tensor<6x6x2xf32>, %w: tensor<3x3x2x3xf32> {tensorc.constant}) -> tensor<4x4x3xf32>
    attributes {tensorc.kernel, tensorc.schedule = #tensorc.schedule<winograd2, elements = 30, parallel_axis = 2>} {
  %zero = arith.constant 0.0 : f32
  %e = tensor.empty() : tensor<4x4x3xf32>
  %z = linalg.generic {indexing_maps = [#all], iterator_types = ["parallel", "parallel", "parallel"]} outs(%e : tensor<4x4x3xf32>) {
  ^bb0(%old: f32):
    linalg.yield %zero : f32
  } -> tensor<4x4x3xf32>
  %r = linalg.generic {indexing_maps = [#image, #taps, #result],
                       iterator_types = ["parallel", "parallel", "parallel", "reduction", "reduction", "reduction"]}
      ins(%x, %w : tensor<6x6x2xf32>, tensor<3x3x2x3xf32>) outs(%z : tensor<4x4x3xf32>)
      attrs = {tensorc.gemm = #tensorc.gemm<micro_kernel = "avx-f32-fma">} {
  ^bb0(%p: f32, %q: f32, %sum: f32):
    %term = arith.mulf %p, %q fastmath<contract> : f32
    %next = arith.addf %sum, %term fastmath<contract> : f32
    linalg.yield %next : f32
  } -> tensor<4x4x3xf32>
  return %r : tensor<4x4x3xf32>
}
