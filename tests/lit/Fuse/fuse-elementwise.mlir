// RUN: tensorc-opt %s --tensorc-generalize --tensorc-fuse-elementwise | FileCheck %s

!row = tensor<8xf32>
!matrix = tensor<8x8xf32>

// CHECK-LABEL: func @merges_a_diamond
// CHECK:         linalg.generic
// CHECK:           math.exp
// CHECK-NEXT:      math.tanh
// CHECK-NEXT:      arith.mulf
// CHECK-NOT:     linalg.generic
func.func @merges_a_diamond(%x: !row) -> !row {
  %e = tensor.empty() : !row
  %a = linalg.exp ins(%x : !row) outs(%e : !row) -> !row
  %b = linalg.tanh ins(%a : !row) outs(%e : !row) -> !row
  %y = linalg.mul ins(%a, %b : !row, !row) outs(%e : !row) -> !row
  return %y : !row
}

// CHECK-LABEL: func @does_not_recompute_under_a_broadcast
// CHECK:         math.exp
// CHECK-NEXT:    linalg.yield
func.func @does_not_recompute_under_a_broadcast(%x: !row) -> !matrix {
  %e = tensor.empty() : !row
  %a = linalg.exp ins(%x : !row) outs(%e : !row) -> !row
  %f = tensor.empty() : !matrix
  %b = linalg.broadcast ins(%a : !row) outs(%f : !matrix) dimensions = [0]
  %y = linalg.tanh ins(%b : !matrix) outs(%f : !matrix) -> !matrix
  return %y : !matrix
}

// CHECK-LABEL: func @keeps_a_contraction_plain
// CHECK:         math.exp
// CHECK-NEXT:    linalg.yield
func.func @keeps_a_contraction_plain(%x: !matrix, %w: !matrix, %c: !matrix) -> !matrix {
  %e = tensor.empty() : !matrix
  %a = linalg.exp ins(%x : !matrix) outs(%e : !matrix) -> !matrix
  %y = linalg.matmul ins(%a, %w : !matrix, !matrix) outs(%c : !matrix) -> !matrix
  return %y : !matrix
}
