// RUN: tensorc-opt %s --split-input-file --tensorc-lower-batch --remarks-filter=batch --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func @shares_weights_of_matmul
// CHECK:         %[[ROWS:.*]] = tensor.collapse_shape %arg0 {{.*}} into tensor<?x4xf32>
// CHECK:         linalg.matmul ins(%[[ROWS]], %arg1 :
// CHECK-LABEL: func @multiplies_pairs
// CHECK:         linalg.batch_matmul ins(%arg0, %arg1 :
// CHECK-LABEL: func @shares_left_operand
// CHECK:         linalg.generic {{.*}} ins(%arg0, %arg1 : tensor<3x4xf32>, tensor<7x4x5xf32>)
// CHECK-NOT:   private
func.func private @matmul(%x: tensor<3x4xf32>, %w: tensor<4x5xf32>) -> tensor<3x5xf32> {
  %zeros = arith.constant dense<0.0> : tensor<3x5xf32>
  %y = linalg.matmul ins(%x, %w : tensor<3x4xf32>, tensor<4x5xf32>) outs(%zeros : tensor<3x5xf32>) -> tensor<3x5xf32>
  return %y : tensor<3x5xf32>
}
func.func @shares_weights_of_matmul(%x: tensor<?x3x4xf32>, %w: tensor<4x5xf32>) -> tensor<?x3x5xf32> {
  %y = tensorc.batch @matmul(%x, %w) in_axes [0, -1] out_axes [0] : (tensor<?x3x4xf32>, tensor<4x5xf32>) -> tensor<?x3x5xf32>
  return %y : tensor<?x3x5xf32>
}
func.func @multiplies_pairs(%x: tensor<7x3x4xf32>, %w: tensor<7x4x5xf32>) -> tensor<7x3x5xf32> {
  %y = tensorc.batch @matmul(%x, %w) in_axes [0, 0] out_axes [0] : (tensor<7x3x4xf32>, tensor<7x4x5xf32>) -> tensor<7x3x5xf32>
  return %y : tensor<7x3x5xf32>
}
func.func @shares_left_operand(%x: tensor<3x4xf32>, %w: tensor<7x4x5xf32>) -> tensor<7x3x5xf32> {
  %y = tensorc.batch @matmul(%x, %w) in_axes [-1, 0] out_axes [0] : (tensor<3x4xf32>, tensor<7x4x5xf32>) -> tensor<7x3x5xf32>
  return %y : tensor<7x3x5xf32>
}

// -----

// CHECK-LABEL: func @merges_nested_axes_into_images
// CHECK:         linalg.conv_1d_nwc_wcf ins(%{{.*}}, %arg1 : tensor<30x9x2xf32>, tensor<3x2x4xf32>)
// CHECK:         tensor.expand_shape {{.*}} into tensor<3x5x2x7x4xf32>
// CHECK-NOT:     linalg.transpose
func.func private @conv(%x: tensor<2x9x2xf32>, %w: tensor<3x2x4xf32>) -> tensor<2x7x4xf32> {
  %zeros = arith.constant dense<0.0> : tensor<2x7x4xf32>
  %y = linalg.conv_1d_nwc_wcf ins(%x, %w : tensor<2x9x2xf32>, tensor<3x2x4xf32>) outs(%zeros : tensor<2x7x4xf32>) -> tensor<2x7x4xf32>
  return %y : tensor<2x7x4xf32>
}
func.func private @inner(%x: tensor<5x2x9x2xf32>, %w: tensor<3x2x4xf32>) -> tensor<5x2x7x4xf32> {
  %y = tensorc.batch @conv(%x, %w) in_axes [0, -1] out_axes [0] : (tensor<5x2x9x2xf32>, tensor<3x2x4xf32>) -> tensor<5x2x7x4xf32>
  return %y : tensor<5x2x7x4xf32>
}
func.func @merges_nested_axes_into_images(%x: tensor<3x5x2x9x2xf32>, %w: tensor<3x2x4xf32>) -> tensor<3x5x2x7x4xf32> {
  %y = tensorc.batch @inner(%x, %w) in_axes [0, -1] out_axes [0] : (tensor<3x5x2x9x2xf32>, tensor<3x2x4xf32>) -> tensor<3x5x2x7x4xf32>
  return %y : tensor<3x5x2x7x4xf32>
}

// -----

// CHECK-LABEL: func @cancels_transposes
// CHECK-NEXT:    return %arg0
func.func private @identity(%x: tensor<2xf32>) -> tensor<2xf32> {
  return %x : tensor<2xf32>
}
func.func private @inner(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %y = tensorc.batch @identity(%x) in_axes [1] out_axes [1] : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}
func.func @cancels_transposes(%x: tensor<2x3x4xf32>) -> tensor<2x3x4xf32> {
  %y = tensorc.batch @inner(%x) in_axes [2] out_axes [2] : (tensor<2x3x4xf32>) -> tensor<2x3x4xf32>
  return %y : tensor<2x3x4xf32>
}

// -----

// CHECK-LABEL: func @broadcasts_size_of_one_example
// CHECK:         %[[SIZE:.*]] = tensor.dim %arg0, %c1
// CHECK:         arith.index_cast %[[SIZE]]
// CHECK:         linalg.broadcast {{.*}} dimensions = [0]
func.func private @size(%x: tensor<?xf32>) -> tensor<i64> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %size = arith.index_cast %n : index to i64
  %y = tensor.from_elements %size : tensor<i64>
  return %y : tensor<i64>
}
func.func @broadcasts_size_of_one_example(%x: tensor<5x?xf32>) -> tensor<5xi64> {
  %y = tensorc.batch @size(%x) in_axes [0] out_axes [0] : (tensor<5x?xf32>) -> tensor<5xi64>
  return %y : tensor<5xi64>
}

// -----

// CHECK-LABEL: func @gathers_and_scatters_by_example
// CHECK-NOT:     scf.
// CHECK:         tensorc.check value %{{.*}}, "bad row {0}"
// CHECK:         tensor.extract %arg0[%{{.*}}, %{{.*}}] : tensor<9x4xf32>
// CHECK:         tensorc.scatter assign {{.*}} : tensor<5x4xf32>, tensor<5x2xi64> -> tensor<5x9x4xf32>
func.func private @copy_row(%table: tensor<9x4xf32>, %k: tensor<i64>, %y: tensor<9x4xf32>) -> tensor<9x4xf32> {
  %c9 = arith.constant 9 : index
  %entry = tensor.extract %k[] : tensor<i64>
  %index = arith.index_cast %entry : i64 to index
  %fits = arith.cmpi ult, %index, %c9 : index
  tensorc.check value %fits, "bad row {0}" (%index : index)
  %row = tensor.extract_slice %table[%index, 0] [1, 4] [1, 1] : tensor<9x4xf32> to tensor<4xf32>
  %r = tensor.insert_slice %row into %y[%index, 0] [1, 4] [1, 1] : tensor<4xf32> into tensor<9x4xf32>
  return %r : tensor<9x4xf32>
}
func.func @gathers_and_scatters_by_example(%table: tensor<9x4xf32>, %k: tensor<5xi64>, %y: tensor<5x9x4xf32>) -> tensor<5x9x4xf32> {
  %r = tensorc.batch @copy_row(%table, %k, %y) in_axes [-1, 0, 0] out_axes [0] : (tensor<9x4xf32>, tensor<5xi64>, tensor<5x9x4xf32>) -> tensor<5x9x4xf32>
  return %r : tensor<5x9x4xf32>
}

// -----

// CHECK-LABEL: func @batches_inside_shared_branch
// CHECK-NOT:     scf.for
// CHECK:         scf.if %{{.*}} -> (tensor<5x?xf32>)
// CHECK-LABEL: func @loops_over_own_branches
// CHECK:         scf.for
// CHECK:           scf.if %{{.*}} -> (tensor<?xf32>)
func.func private @branch(%flag: tensor<i1>, %x: tensor<?xf32>) -> tensor<?xf32> {
  %taken = tensor.extract %flag[] : tensor<i1>
  // expected-remark @below {{runs in a loop over the examples: the branch taken depends on the example}}
  %y = scf.if %taken -> tensor<?xf32> {
    %exp = linalg.exp ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>) -> tensor<?xf32>
    scf.yield %exp : tensor<?xf32>
  } else {
    scf.yield %x : tensor<?xf32>
  }
  return %y : tensor<?xf32>
}
func.func @batches_inside_shared_branch(%flag: tensor<i1>, %x: tensor<5x?xf32>) -> tensor<5x?xf32> {
  %y = tensorc.batch @branch(%flag, %x) in_axes [-1, 0] out_axes [0] : (tensor<i1>, tensor<5x?xf32>) -> tensor<5x?xf32>
  return %y : tensor<5x?xf32>
}
func.func @loops_over_own_branches(%flag: tensor<5xi1>, %x: tensor<5x?xf32>) -> tensor<5x?xf32> {
  %y = tensorc.batch @branch(%flag, %x) in_axes [0, 0] out_axes [0] : (tensor<5xi1>, tensor<5x?xf32>) -> tensor<5x?xf32>
  return %y : tensor<5x?xf32>
}

// -----

// CHECK-LABEL: func @loops_only_while_shapes_differ
// CHECK:         scf.for
// CHECK:           tensorc.find
// CHECK:           linalg.reduce
// CHECK:           scf.yield
// CHECK:         arith.muli
func.func private @sum_positions(%mask: tensor<9xi1>) -> tensor<i64> {
  %zero = arith.constant dense<0> : tensor<i64>
  // expected-remark @below {{'tensorc.find' works on one example at a time}}
  %positions = tensorc.find %mask : tensor<9xi1> -> tensor<?xi64>
  %sum = linalg.reduce { arith.addi } ins(%positions : tensor<?xi64>) outs(%zero : tensor<i64>) dimensions = [0]
  %square = linalg.mul ins(%sum, %sum : tensor<i64>, tensor<i64>) outs(%zero : tensor<i64>) -> tensor<i64>
  return %square : tensor<i64>
}
func.func @loops_only_while_shapes_differ(%mask: tensor<?x9xi1>) -> tensor<?xi64> {
  %y = tensorc.batch @sum_positions(%mask) in_axes [0] out_axes [0] : (tensor<?x9xi1>) -> tensor<?xi64>
  return %y : tensor<?xi64>
}

// -----

func.func private @positions(%mask: tensor<9xi1>) -> tensor<?xi64> {
  // expected-error @below {{this gives output 0 a shape that differs by example}}
  // expected-note @below {{only if their results have one shape}}
  %positions = tensorc.find %mask : tensor<9xi1> -> tensor<?xi64>
  %twice = tensor.concat dim(0) %positions, %positions : (tensor<?xi64>, tensor<?xi64>) -> tensor<?xi64>
  return %twice : tensor<?xi64>
}
func.func @refuses_ragged_result(%mask: tensor<5x9xi1>) -> tensor<5x?xi64> {
  %y = tensorc.batch @positions(%mask) in_axes [0] out_axes [0] : (tensor<5x9xi1>) -> tensor<5x?xi64>
  return %y : tensor<5x?xi64>
}

// -----

func.func private @identity(%x: tensor<2xf32>) -> tensor<2xf32> {
  return %x : tensor<2xf32>
}
func.func @refuses_axis_out_of_range(%x: tensor<2x3xf32>) -> tensor<3x2xf32> {
  // expected-error @below {{axis 2 is out of range}}
  %y = tensorc.batch @identity(%x) in_axes [2] out_axes [0] : (tensor<2x3xf32>) -> tensor<3x2xf32>
  return %y : tensor<3x2xf32>
}
