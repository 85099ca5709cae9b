// RUN: tensorc-opt %s --tensorc-expand-ops --canonicalize --cse | FileCheck %s

// CHECK-LABEL: func @find_has_no_branch
// CHECK:         %[[FOUND:.*]]:2 = scf.for
// CHECK-NOT:       scf.if
// CHECK:         tensor.extract_slice %[[FOUND]]#0[0] [%[[FOUND]]#1]
func.func @find_has_no_branch(%mask: tensor<100xi1>) -> tensor<?xi64> {
  %positions = tensorc.find %mask : tensor<100xi1> -> tensor<?xi64>
  return %positions : tensor<?xi64>
}

// CHECK-LABEL: func @sort_gets_wide_keys
// CHECK:         arith.extsi
// CHECK:         tensorc.sort {{.*}} : tensor<9xi32>
func.func @sort_gets_wide_keys(%keys: tensor<9xi8>, %e: tensor<9xi64>) -> tensor<9xi64> {
  %order = tensorc.sort %keys axis 0 outs(%e) : tensor<9xi8> -> tensor<9xi64>
  return %order : tensor<9xi64>
}
