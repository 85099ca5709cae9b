// RUN: tensorc-opt %s --tensorc-stage-fuse --split-input-file | FileCheck %s

!matrix = tensor<?x32xf32>

// CHECK-LABEL: func @identical_layers_share_a_kernel
// CHECK:         %[[HIDDEN:.+]] = call @matmul_0(%arg0, %arg1,
// CHECK-NEXT:    call @matmul_0(%[[HIDDEN]], %arg2,
// CHECK:       func private @matmul_0
// CHECK:         "reduction"
// CHECK:         math.tanh
// CHECK-NOT:   func private
func.func @identical_layers_share_a_kernel(%x: !matrix, %v: tensor<32x32xf32>, %w: tensor<32x32xf32>) -> !matrix {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %n = tensor.dim %x, %c0 : !matrix
  %e = tensor.empty(%n) : !matrix
  %z = linalg.fill ins(%zero : f32) outs(%e : !matrix) -> !matrix
  %a = linalg.matmul ins(%x, %v : !matrix, tensor<32x32xf32>) outs(%z : !matrix) -> !matrix
  %h = linalg.tanh ins(%a : !matrix) outs(%e : !matrix) -> !matrix
  %b = linalg.matmul ins(%h, %w : !matrix, tensor<32x32xf32>) outs(%z : !matrix) -> !matrix
  %y = linalg.tanh ins(%b : !matrix) outs(%e : !matrix) -> !matrix
  return %y : !matrix
}

// -----

!heads = tensor<4x?x32xf32>
!keys = tensor<4x32x?xf32>
!scores = tensor<4x?x?xf32>

// CHECK-LABEL: func @attention_is_one_kernel
// CHECK:         %[[Y:.+]] = call @attention_0
// CHECK-NEXT:    return %[[Y]]
func.func @attention_is_one_kernel(%q: !heads, %k: !heads, %v: !heads) -> !heads {
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %m = tensor.dim %q, %c1 : !heads
  %n = tensor.dim %k, %c1 : !heads
  %ke = tensor.empty(%n) : !keys
  %kt = linalg.transpose ins(%k : !heads) outs(%ke : !keys) permutation = [0, 2, 1]
  %se = tensor.empty(%m, %n) : !scores
  %sz = linalg.fill ins(%zero : f32) outs(%se : !scores) -> !scores
  %s = linalg.batch_matmul ins(%q, %kt : !heads, !keys) outs(%sz : !scores) -> !scores
  %p = linalg.softmax dimension(2) ins(%s : !scores) outs(%se : !scores) -> !scores
  %ye = tensor.empty(%m) : !heads
  %yz = linalg.fill ins(%zero : f32) outs(%ye : !heads) -> !heads
  %y = linalg.batch_matmul ins(%p, %v : !scores, !heads) outs(%yz : !heads) -> !heads
  return %y : !heads
}
