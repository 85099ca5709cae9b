// RUN: tensorc-opt %s --tensorc-stage-fuse --tensorc-stage-tile --tensorc-vectorize --split-input-file | FileCheck %s

// CHECK-LABEL: func @dynamic_size_has_no_scalar_loop
// CHECK:         vector.maskedload
// CHECK:         vector.load {{.*}} vector<32xf32>
// CHECK-NOT:     memref.load
func.func @dynamic_size_has_no_scalar_loop(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = linalg.exp ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// -----

// CHECK-LABEL: func @epilogue_is_applied_in_registers
// CHECK:         %[[SUMS:.+]]:6 = scf.for
// CHECK-COUNT-24:  vector.fma {{.*}} vector<16xf32>
// CHECK:         arith.negf %[[SUMS]]#0
func.func @epilogue_is_applied_in_registers(%x: tensor<12x64xf32>, %w: tensor<64x16xf32>) -> tensor<12x16xf32> {
  %zero = arith.constant 0.0 : f32
  %e = tensor.empty() : tensor<12x16xf32>
  %z = linalg.fill ins(%zero : f32) outs(%e : tensor<12x16xf32>) -> tensor<12x16xf32>
  %p = linalg.matmul ins(%x, %w : tensor<12x64xf32>, tensor<64x16xf32>) outs(%z : tensor<12x16xf32>) -> tensor<12x16xf32>
  %y = linalg.negf ins(%p : tensor<12x16xf32>) outs(%e : tensor<12x16xf32>) -> tensor<12x16xf32>
  return %y : tensor<12x16xf32>
}

// -----

module attributes {tensorc.target = #tensorc.target<features = "+avx,+avx2,+fma,+avx512f">} {
  // CHECK-LABEL: func @register_tile_follows_the_target
  // CHECK:         :12 = scf.for
  // CHECK:           vector.fma {{.*}} vector<32xf32>
  func.func @register_tile_follows_the_target(%x: tensor<24x64xf32>, %w: tensor<64x32xf32>,
                                              %c: tensor<24x32xf32>) -> tensor<24x32xf32> {
    %y = linalg.matmul ins(%x, %w : tensor<24x64xf32>, tensor<64x32xf32>) outs(%c : tensor<24x32xf32>) -> tensor<24x32xf32>
    return %y : tensor<24x32xf32>
  }
}

// -----

module attributes {tensorc.target = #tensorc.target<strict_math = true>} {
  // CHECK-LABEL: func @strict_math_sums_in_order
  // CHECK:         arith.addf {{.*}} : f32
  // CHECK-NOT:     vector.shuffle
  func.func @strict_math_sums_in_order(%x: tensor<?xf32>, %init: tensor<f32>) -> tensor<f32> {
    %y = linalg.reduce { arith.addf } ins(%x : tensor<?xf32>) outs(%init : tensor<f32>) dimensions = [0]
    return %y : tensor<f32>
  }
}
