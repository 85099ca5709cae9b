// RUN: tensorc-opt %s --tensorc-lower-matrices --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func @unrolls_small_matrices
// CHECK-COUNT-2: tensorc.launch @matrix_svdvals(
// CHECK:       func private @matrix_svdvals(
// CHECK:         scf.forall
// CHECK:           scf.while
// CHECK:             math.sqrt {{.*}} : vector<8xf32>
// CHECK-NOT:   func private
!a = tensor<?x3x2xf32>
!s = tensor<?x2xf32>
func.func @unrolls_small_matrices(%a: !a, %b: !a, %e: !s) -> (!s, !s) {
  %0 = tensorc.matrix svdvals ins(%a : !a) outs(%e : !s) -> !s
  %1 = tensorc.matrix svdvals ins(%b : !a) outs(%e : !s) -> !s
  return %0, %1 : !s, !s
}

// -----

// CHECK-LABEL: func @calls_a_routine_for_dynamic_ones
// CHECK:         scf.forall
// CHECK:           memref.alloc(
// CHECK:           call @tensorc_matrix_solve_lower_f64(
!a = tensor<?x?xf64>
!b = tensor<5x?x1xf64>
func.func @calls_a_routine_for_dynamic_ones(%a: !a, %b: !b, %e: !b) -> !b {
  %x = tensorc.matrix solve_lower ins(%a, %b : !a, !b) outs(%e : !b) -> !b
  return %x : !b
}

// -----

func.func @refuses_a_partial_batch(%a: tensor<2x3x3xf32>, %e: tensor<4x2x3xf32>) {
  // expected-error @below {{operand 0 has the wrong rank or type}}
  %s = tensorc.matrix svdvals ins(%a : tensor<2x3x3xf32>) outs(%e : tensor<4x2x3xf32>) -> tensor<4x2x3xf32>
  return
}
