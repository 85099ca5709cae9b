// RUN: tensorc-opt %s --tensorc-choose-schedules --split-input-file | FileCheck %s

#a = affine_map<(m, n, k) -> (m, k)>
#b = affine_map<(m, n, k) -> (k, n)>
#c = affine_map<(m, n, k) -> (m, n)>
#product = {indexing_maps = [#a, #b, #c], iterator_types = ["parallel", "parallel", "reduction"]}

module attributes {tensorc.target = #tensorc.target<features = "+avx,+avx2,+fma,+avx512f", l2_bytes = 1048576>} {
  // CHECK-LABEL: func private @tiles_follow_the_target
  // CHECK-SAME:    #tensorc.schedule<gemm [<axis = 0, step = 6>], elements = 98304, least_points = 48, most_points = 192, parallel_axis = 1
  // CHECK:         #tensorc.gemm<micro_kernel = "avx512-f32-fma-w", block_depth = 1536>
  func.func private @tiles_follow_the_target(%x: tensor<?x512xf32>, %w: tensor<512x512xf32> {tensorc.constant},
                                             %y: tensor<?x512xf32>) -> tensor<?x512xf32> attributes {tensorc.kernel} {
    %r = linalg.generic #product ins(%x, %w : tensor<?x512xf32>, tensor<512x512xf32>) outs(%y : tensor<?x512xf32>) {
    ^bb0(%p: f32, %q: f32, %sum: f32):
      %term = arith.mulf %p, %q fastmath<contract> : f32
      %next = arith.addf %sum, %term fastmath<contract> : f32
      linalg.yield %next : f32
    } -> tensor<?x512xf32>
    return %r : tensor<?x512xf32>
  }

  // CHECK-LABEL: func private @product_of_another_node_is_rounded
  // CHECK:         micro_kernel = "avx-f32",
  func.func private @product_of_another_node_is_rounded(%x: tensor<?x8xf32>, %w: tensor<8x32xf32>,
                                                        %y: tensor<?x32xf32>) -> tensor<?x32xf32> attributes {tensorc.kernel} {
    %r = linalg.generic #product ins(%x, %w : tensor<?x8xf32>, tensor<8x32xf32>) outs(%y : tensor<?x32xf32>) {
    ^bb0(%p: f32, %q: f32, %sum: f32):
      %term = arith.mulf %p, %q : f32
      %next = arith.addf %sum, %term : f32
      linalg.yield %next : f32
    } -> tensor<?x32xf32>
    return %r : tensor<?x32xf32>
  }

  // CHECK-LABEL: func private @small_integers_go_in_pairs
  // CHECK:         #tensorc.gemm<micro_kernel = "avx512-i16">
  func.func private @small_integers_go_in_pairs(%x: tensor<?x8xi16>, %w: tensor<8x32xi16> {tensorc.constant},
                                                %y: tensor<?x32xi32>) -> tensor<?x32xi32> attributes {tensorc.kernel} {
    %r = linalg.generic #product ins(%x, %w : tensor<?x8xi16>, tensor<8x32xi16>) outs(%y : tensor<?x32xi32>) {
    ^bb0(%p: i16, %q: i16, %sum: i32):
      %u = arith.extsi %p : i16 to i32
      %v = arith.extsi %q : i16 to i32
      %term = arith.muli %u, %v : i32
      %next = arith.addi %sum, %term : i32
      linalg.yield %next : i32
    } -> tensor<?x32xi32>
    return %r : tensor<?x32xi32>
  }
}

// -----

#same = affine_map<(i, j) -> (i, j)>
#swapped = affine_map<(i, j) -> (j, i)>

// CHECK-LABEL: func private @transpose_takes_square_tiles
// CHECK-SAME:    #tensorc.schedule<rows [<axis = 1, least = 64, most = 64, step = 32>, <axis = 0>], elements = 8192>
func.func private @transpose_takes_square_tiles(%x: tensor<300x200xf32>) -> tensor<200x300xf32> attributes {tensorc.kernel} {
  %e = tensor.empty() : tensor<200x300xf32>
  %r = linalg.generic {indexing_maps = [#swapped, #same], iterator_types = ["parallel", "parallel"]}
      ins(%x : tensor<300x200xf32>) outs(%e : tensor<200x300xf32>) {
  ^bb0(%p: f32, %old: f32):
    linalg.yield %p : f32
  } -> tensor<200x300xf32>
  return %r : tensor<200x300xf32>
}

// CHECK-LABEL: func private @given_schedule_is_kept
// CHECK-SAME:    #tensorc.schedule<rows [<axis = 0>], elements = 5>
func.func private @given_schedule_is_kept(%x: tensor<300x200xf32>) -> tensor<200x300xf32>
    attributes {tensorc.kernel, tensorc.schedule = #tensorc.schedule<rows [<axis = 0>], elements = 5>} {
  %e = tensor.empty() : tensor<200x300xf32>
  %r = linalg.generic {indexing_maps = [#swapped, #same], iterator_types = ["parallel", "parallel"]}
      ins(%x : tensor<300x200xf32>) outs(%e : tensor<200x300xf32>) {
  ^bb0(%p: f32, %old: f32):
    linalg.yield %p : f32
  } -> tensor<200x300xf32>
  return %r : tensor<200x300xf32>
}
