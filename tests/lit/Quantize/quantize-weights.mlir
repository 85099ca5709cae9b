// RUN: tensorc-opt %s --tensorc-quantize-weights | FileCheck %s

module attributes {tensorc.weight_bits = 4} {
  // CHECK-LABEL: func @weights_get_a_scale_for_each_block
  // CHECK:         tensor.expand_shape {{.*}} into tensor<2x32x64xf32>
  // CHECK:         arith.trunci %{{.*}} : i8 to i4
  // CHECK:         tensorc.rounds_activations
  func.func @weights_get_a_scale_for_each_block(%x: tensor<?x64xf32>) -> tensor<?x64xf32> {
    %w = arith.constant dense<0.5> : tensor<64x64xf32>
    %y = linalg.matmul ins(%x, %w : tensor<?x64xf32>, tensor<64x64xf32>) outs(%x : tensor<?x64xf32>) -> tensor<?x64xf32>
    return %y : tensor<?x64xf32>
  }

  // CHECK-LABEL: func @small_weights_stay
  // CHECK-NOT:     i8
  func.func @small_weights_stay(%x: tensor<?x32xf32>) -> tensor<?x32xf32> {
    %w = arith.constant dense<0.5> : tensor<32x32xf32>
    %y = linalg.matmul ins(%x, %w : tensor<?x32xf32>, tensor<32x32xf32>) outs(%x : tensor<?x32xf32>) -> tensor<?x32xf32>
    return %y : tensor<?x32xf32>
  }
}
