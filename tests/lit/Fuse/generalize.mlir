// RUN: tensorc-opt %s --tensorc-generalize --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func @captures_splat_operands
// CHECK:         %[[TWO:.+]] = arith.constant 2.0{{.*}} : f32
// CHECK:         linalg.generic {{.*}} ins(%arg0 : tensor<8xf32>)
// CHECK:           arith.mulf %{{.+}}, %[[TWO]]
func.func @captures_splat_operands(%x: tensor<8xf32>) -> tensor<8xf32> {
  %two = arith.constant dense<2.0> : tensor<8xf32>
  %e = tensor.empty() : tensor<8xf32>
  %y = linalg.mul ins(%x, %two : tensor<8xf32>, tensor<8xf32>) outs(%e : tensor<8xf32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

// CHECK:       #[[IMAGE:.+]] = affine_map<(d0, d1, d2, d3, d4, d5, d6) -> (d0, d1, d2, d6)>
// CHECK-LABEL: func @pointwise_convolution_has_no_window
// CHECK:         indexing_maps = [#[[IMAGE]],
func.func @pointwise_convolution_has_no_window(%x: tensor<2x5x5x4xf32>, %w: tensor<1x1x4x8xf32>,
                                               %y: tensor<2x5x5x8xf32>) -> tensor<2x5x5x8xf32> {
  %r = linalg.conv_2d_nhwc_hwcf ins(%x, %w : tensor<2x5x5x4xf32>, tensor<1x1x4x8xf32>)
         outs(%y : tensor<2x5x5x8xf32>) -> tensor<2x5x5x8xf32>
  return %r : tensor<2x5x5x8xf32>
}

// -----

// CHECK-LABEL: func @stretch_copies_only_when_sizes_differ
// CHECK:         %[[SAME:.+]] = arith.cmpi eq, %{{.+}}, %arg1
// CHECK:         scf.if %[[SAME]]
// CHECK-NEXT:      scf.yield %arg0
// CHECK:           tensor.extract %arg0
func.func @stretch_copies_only_when_sizes_differ(%x: tensor<?x4xf32>, %n: index) -> tensor<?x4xf32> {
  %y = tensorc.stretch %x axes [0] to [%n] : tensor<?x4xf32> to tensor<?x4xf32>
  return %y : tensor<?x4xf32>
}

// -----

// CHECK-LABEL: func @wrapping_map_becomes_a_gather
// CHECK:         tensor.extract %arg0
func.func @wrapping_map_becomes_a_gather(%x: tensor<3xf32>) -> tensor<9xf32> {
  %e = tensor.empty() : tensor<9xf32>
  %y = linalg.generic {indexing_maps = [affine_map<(i) -> (i mod 3)>, affine_map<(i) -> (i)>],
                       iterator_types = ["parallel"]} ins(%x : tensor<3xf32>) outs(%e : tensor<9xf32>) {
  ^bb0(%in: f32, %out: f32):
    linalg.yield %in : f32
  } -> tensor<9xf32>
  return %y : tensor<9xf32>
}

// -----

func.func @refuses_buffers(%x: memref<8xf32>, %y: memref<8xf32>) {
  // expected-error @below {{linalg ops must work on tensors}}
  linalg.copy ins(%x : memref<8xf32>) outs(%y : memref<8xf32>)
  return
}
