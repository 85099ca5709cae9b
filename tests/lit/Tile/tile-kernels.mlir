// RUN: tensorc-opt %s --tensorc-stage-fuse --tensorc-stage-tile --split-input-file | FileCheck %s

// CHECK-LABEL: func @weights_are_packed_in_panels
// CHECK:         %[[PACKED:.+]] = arith.constant {{.*}}0.000000e+00]]]> : tensor<1x2x16xf32>
// CHECK:         tensorc.launch @matmul_0({{.*}}) ins(%arg0, %[[PACKED]] :
// CHECK:       func private @matmul_0
// CHECK:         scf.forall
// CHECK:           linalg.batch_reduce_matmul {{.*}}streams = true
// CHECK:           linalg.generic {{.*}} {tensorc.epilogue}
// CHECK:             math.tanh
func.func @weights_are_packed_in_panels(%x: tensor<?x2xf32>) -> tensor<?x9xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %w = arith.constant dense<[[1., 2., 3., 4., 5., 6., 7., 8., 9.], [9., 8., 7., 6., 5., 4., 3., 2., 1.]]> : tensor<2x9xf32>
  %n = tensor.dim %x, %c0 : tensor<?x2xf32>
  %e = tensor.empty(%n) : tensor<?x9xf32>
  %z = linalg.fill ins(%zero : f32) outs(%e : tensor<?x9xf32>) -> tensor<?x9xf32>
  %p = linalg.matmul ins(%x, %w : tensor<?x2xf32>, tensor<2x9xf32>) outs(%z : tensor<?x9xf32>) -> tensor<?x9xf32>
  %y = linalg.tanh ins(%p : tensor<?x9xf32>) outs(%e : tensor<?x9xf32>) -> tensor<?x9xf32>
  return %y : tensor<?x9xf32>
}

// -----

// The batch is the window's three rows, and k runs over a row's taps and channels: 3 * 4.
// CHECK-LABEL: func @convolution_reduces_over_taps
// CHECK:         linalg.batch_reduce_matmul {{.*}} ins(%{{.+}}, %{{.+}} : memref<3x8x12xf32, strided<[40, 4, 1]
func.func @convolution_reduces_over_taps(%x: tensor<1x10x10x4xf32>, %w: tensor<3x3x4x32xf32>,
                                         %y: tensor<1x8x8x32xf32>) -> tensor<1x8x8x32xf32> {
  %r = linalg.conv_2d_nhwc_hwcf ins(%x, %w : tensor<1x10x10x4xf32>, tensor<3x3x4x32xf32>)
         outs(%y : tensor<1x8x8x32xf32>) -> tensor<1x8x8x32xf32>
  return %r : tensor<1x8x8x32xf32>
}

// -----

// CHECK-LABEL: func @contiguous_axes_become_one_loop
// CHECK:         linalg.generic {{.*}} iterator_types = ["parallel"]}
func.func @contiguous_axes_become_one_loop(%x: tensor<?x5x7xf32>) -> tensor<?x5x7xf32> {
  %y = linalg.exp ins(%x : tensor<?x5x7xf32>) outs(%x : tensor<?x5x7xf32>) -> tensor<?x5x7xf32>
  return %y : tensor<?x5x7xf32>
}

// -----

// CHECK-LABEL: func @insertion_updates_in_place
// CHECK:         %[[Y:.+]] = tensorc.extend 1 into 0
// CHECK:         tensorc.launch {{.*}} outs(%[[Y]] : tensor<?xf32>) keeps [0]
func.func @insertion_updates_in_place(%x: tensor<4xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  %r = tensor.insert_slice %x into %y[1] [4] [2] : tensor<4xf32> into tensor<8xf32>
  return %r : tensor<8xf32>
}

// -----

// CHECK-LABEL: func @empty_axis_has_no_tiles
// CHECK:         scf.forall (%{{.+}}) in (0)
func.func @empty_axis_has_no_tiles(%x: tensor<5x0x?xf32>, %e: tensor<?x0x5xf32>) -> tensor<?x0x5xf32> {
  %y = linalg.transpose ins(%x : tensor<5x0x?xf32>) outs(%e : tensor<?x0x5xf32>) permutation = [2, 1, 0]
  return %y : tensor<?x0x5xf32>
}
