// RUN: tensorc-opt %s --tensorc-vectorize --split-input-file | FileCheck %s

!line = memref<?xf32, strided<[1]>>

// CHECK-LABEL: func @dynamic_size_has_no_scalar_loop
// CHECK:         vector.maskedload
// CHECK:         vector.load {{.*}} vector<32xf32>
// CHECK-NOT:     memref.load
func.func @dynamic_size_has_no_scalar_loop(%n: index, %x: memref<?xf32>, %y: memref<?xf32>) {
  %from = memref.reinterpret_cast %x to offset: [0], sizes: [%n], strides: [1] : memref<?xf32> to !line
  %to = memref.reinterpret_cast %y to offset: [0], sizes: [%n], strides: [1] : memref<?xf32> to !line
  linalg.exp ins(%from : !line) outs(%to : !line)
  return
}

// -----

!bytes = memref<?xi8, strided<[1]>>

module attributes {tensorc.target = #tensorc.target<features = "+avx,+avx2,+avx512f,+avx512bw">} {
  // CHECK-LABEL: func @avx512_masks_bytes
  // CHECK:         vector.maskedload {{.*}} vector<32xi8>
  // CHECK-NOT:     memref.load
  func.func @avx512_masks_bytes(%n: index, %x: memref<?xi8>, %y: memref<?xi8>) {
    %from = memref.reinterpret_cast %x to offset: [0], sizes: [%n], strides: [1] : memref<?xi8> to !bytes
    %to = memref.reinterpret_cast %y to offset: [0], sizes: [%n], strides: [1] : memref<?xi8> to !bytes
    linalg.add ins(%from, %from : !bytes, !bytes) outs(%to : !bytes)
    return
  }
}

// -----

!a = memref<1x12x64xf32, strided<[0, 64, 1]>>
!b = memref<1x64x16xf32, strided<[0, 16, 1]>>
!c = memref<12x16xf32, strided<[16, 1]>>
#same = affine_map<(i, j) -> (i, j)>

// The sums start from zero in six registers, and are never stored.
// CHECK-LABEL: func @epilogue_is_applied_in_registers
// CHECK:         %[[SUMS:.*]]:6 = scf.for
// CHECK:           vector.fma {{.*}} vector<16xf32>
// CHECK:         %[[ROW:.*]] = arith.negf %[[SUMS]]#0
// CHECK:         vector.store %[[ROW]], %arg3
func.func @epilogue_is_applied_in_registers(%x: memref<?xf32>, %w: memref<?xf32>,
                                            %scratch: memref<?xf32>, %y: memref<?xf32>) {
  %zero = arith.constant 0.0 : f32
  %a = memref.reinterpret_cast %x to offset: [0], sizes: [1, 12, 64], strides: [0, 64, 1] : memref<?xf32> to !a
  %b = memref.reinterpret_cast %w to offset: [0], sizes: [1, 64, 16], strides: [0, 16, 1] : memref<?xf32> to !b
  %c = memref.reinterpret_cast %scratch to offset: [0], sizes: [12, 16], strides: [16, 1] : memref<?xf32> to !c
  %out = memref.reinterpret_cast %y to offset: [0], sizes: [12, 16], strides: [16, 1] : memref<?xf32> to !c
  linalg.fill ins(%zero : f32) outs(%c : !c)
  linalg.batch_reduce_matmul {tensorc.gemm = #tensorc.gemm<micro_kernel = "avx-f32-fma">}
      ins(%a, %b : !a, !b) outs(%c : !c)
  linalg.generic {indexing_maps = [#same, #same], iterator_types = ["parallel", "parallel"]}
      ins(%c : !c) outs(%out : !c) attrs = {tensorc.epilogue} {
  ^bb0(%sum: f32, %old: f32):
    %negated = arith.negf %sum : f32
    linalg.yield %negated : f32
  }
  return
}

// -----

!a = memref<1x24x64xf32, strided<[0, 64, 1]>>
!b = memref<1x64x64xf32, strided<[0, 64, 1]>>
!c = memref<24x64xf32, strided<[64, 1]>>

module attributes {tensorc.target = #tensorc.target<features = "+avx,+avx2,+fma,+avx512f">} {
  // CHECK-LABEL: func @register_tile_follows_the_micro_kernel
  // CHECK:         call @gemm_avx512_f32_fma_w_6x64_onto
  // CHECK:       func private @gemm_avx512_f32_fma_w_6x64_onto
  // CHECK:         :6 = scf.for
  // CHECK:           vector.fma {{.*}} vector<64xf32>
  func.func @register_tile_follows_the_micro_kernel(%x: memref<?xf32>, %w: memref<?xf32>, %y: memref<?xf32>) {
    %a = memref.reinterpret_cast %x to offset: [0], sizes: [1, 24, 64], strides: [0, 64, 1] : memref<?xf32> to !a
    %b = memref.reinterpret_cast %w to offset: [0], sizes: [1, 64, 64], strides: [0, 64, 1] : memref<?xf32> to !b
    %c = memref.reinterpret_cast %y to offset: [0], sizes: [24, 64], strides: [64, 1] : memref<?xf32> to !c
    linalg.batch_reduce_matmul {tensorc.gemm = #tensorc.gemm<micro_kernel = "avx512-f32-fma-w">}
        ins(%a, %b : !a, !b) outs(%c : !c)
    return
  }
}

// -----

!line = memref<?xf32, strided<[1]>>
!scalar = memref<f32, strided<[]>>

module attributes {tensorc.target = #tensorc.target<strict_math = true>} {
  // CHECK-LABEL: func @strict_math_sums_in_order
  // CHECK:         arith.addf {{.*}} : f32
  // CHECK-NOT:     vector.shuffle
  func.func @strict_math_sums_in_order(%n: index, %x: memref<?xf32>, %y: memref<?xf32>) {
    %terms = memref.reinterpret_cast %x to offset: [0], sizes: [%n], strides: [1] : memref<?xf32> to !line
    %sum = memref.reinterpret_cast %y to offset: [0], sizes: [], strides: [] : memref<?xf32> to !scalar
    linalg.reduce { arith.addf } ins(%terms : !line) outs(%sum : !scalar) dimensions = [0]
    return
  }
}
