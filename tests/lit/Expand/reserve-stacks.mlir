// RUN: tensorc-opt %s --tensorc-reserve-stacks | FileCheck %s

func.func private @decide(tensor<?x4xf32>) -> i1

// CHECK-LABEL: func @appends_in_place
// CHECK:         scf.while
// CHECK:           tensor.empty
// CHECK:           scf.while
// CHECK-NOT:         tensor.concat
// CHECK:             tensor.insert_slice %arg1
// CHECK:         tensor.extract_slice
func.func @appends_in_place(%first: tensor<?x4xf32>, %row: tensor<1x4xf32>, %go: i1) -> tensor<?x4xf32> {
  %all = scf.while (%more = %go, %stack = %first) : (i1, tensor<?x4xf32>) -> tensor<?x4xf32> {
    scf.condition(%more) %stack : tensor<?x4xf32>
  } do {
  ^bb0(%stack: tensor<?x4xf32>):
    %next = tensor.concat dim(0) %stack, %row : (tensor<?x4xf32>, tensor<1x4xf32>) -> tensor<?x4xf32>
    %again = func.call @decide(%first) : (tensor<?x4xf32>) -> i1
    scf.yield %again, %next : i1, tensor<?x4xf32>
  }
  return %all : tensor<?x4xf32>
}

// CHECK-LABEL: func @keeps_a_stack_that_is_read
// CHECK:         tensor.concat
func.func @keeps_a_stack_that_is_read(%first: tensor<?x4xf32>, %row: tensor<1x4xf32>, %go: i1) -> tensor<?x4xf32> {
  %all = scf.while (%more = %go, %stack = %first) : (i1, tensor<?x4xf32>) -> tensor<?x4xf32> {
    scf.condition(%more) %stack : tensor<?x4xf32>
  } do {
  ^bb0(%stack: tensor<?x4xf32>):
    %next = tensor.concat dim(0) %stack, %row : (tensor<?x4xf32>, tensor<1x4xf32>) -> tensor<?x4xf32>
    %again = func.call @decide(%next) : (tensor<?x4xf32>) -> i1
    scf.yield %again, %next : i1, tensor<?x4xf32>
  }
  return %all : tensor<?x4xf32>
}
