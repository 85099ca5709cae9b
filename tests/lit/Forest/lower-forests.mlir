// RUN: tensorc-opt %s --tensorc-lower-forests --split-input-file --verify-diagnostics | FileCheck %s

// The root has slot 0 and the leaves have slots 8 and 9, after a grove's worth of roots.
// CHECK-LABEL: func @walks_a_lone_tree
// CHECK:         arith.constant dense<[3, 0, 0, 0, 0, 0, 0, 0, 0, 0]> : tensor<10xi8>
// CHECK:         tensorc.launch @forest(
// CHECK:       func private @forest(
// CHECK:         scf.forall
// CHECK:           scf.while
// CHECK-NOT:       vector.reduction
func.func @walks_a_lone_tree(%keys: tensor<?x3xi32>, %e: tensor<?x1x1xf32>) -> tensor<?x1x1xf32> {
  %y = tensorc.forest addf %keys outs(%e) {
         trees = dense<[[0, 0]]> : tensor<1x2xi32>, cuts = dense<7> : tensor<1xi32>,
         nodes = dense<[[2, 0, 1, -1, -2]]> : tensor<1x5xi32>,
         leaves = dense<[[0.5], [1.5]]> : tensor<2x1xf32>} : tensor<?x3xi32> -> tensor<?x1x1xf32>
  return %y : tensor<?x1x1xf32>
}

// -----

// CHECK-LABEL: func @sweeps_many_small_trees
// CHECK:         scf.if
// CHECK:           scf.while
// CHECK:         } else {
// CHECK:           vector.reduction <add>
// CHECK:           llvm.call_intrinsic "llvm.x86.avx2.pshuf.b"
func.func @sweeps_many_small_trees(%keys: tensor<?x1xi32>, %e: tensor<?x1x1xf32>) -> tensor<?x1x1xf32> {
  %y = tensorc.forest addf %keys outs(%e) {
         trees = dense<0> : tensor<100x2xi32>, cuts = dense<7> : tensor<1xi32>,
         nodes = dense<[[0, 0, 1, -1, -2]]> : tensor<1x5xi32>,
         leaves = dense<[[0.5], [1.5]]> : tensor<2x1xf32>} : tensor<?x1xi32> -> tensor<?x1x1xf32>
  return %y : tensor<?x1x1xf32>
}

// -----

func.func @refuses_a_cycle(%keys: tensor<?x1xi32>, %e: tensor<?x1x1xf32>) -> tensor<?x1x1xf32> {
  // expected-error @below {{node 0 needs leaves or earlier nodes as its children}}
  %y = tensorc.forest addf %keys outs(%e) {
         trees = dense<0> : tensor<1x2xi32>, cuts = dense<7> : tensor<1xi32>,
         nodes = dense<[[0, 0, 1, -1, 0]]> : tensor<1x5xi32>,
         leaves = dense<0.5> : tensor<1x1xf32>} : tensor<?x1xi32> -> tensor<?x1x1xf32>
  return %y : tensor<?x1x1xf32>
}
