// RUN: tensorc-opt %s --split-input-file --canonicalize --tensorc-lower-sequential --cse | FileCheck %s

// CHECK-LABEL: func @lines_of_a_sort_are_tasks
// CHECK:         tensorc.launch @sort(
// CHECK:       func private @sort(
// CHECK:         scf.forall
// CHECK:           memref.alloc
// CHECK:           call @tensorc_order_sort_i32(
func.func @lines_of_a_sort_are_tasks(%keys: tensor<?x1000xi32>, %e: tensor<?x5xi64>) -> tensor<?x5xi64> {
  %order = tensorc.sort %keys axis 1 outs(%e) : tensor<?x1000xi32> -> tensor<?x5xi64>
  return %order : tensor<?x5xi64>
}

// -----

// CHECK-LABEL: func @scan_of_lines_keeps_four_totals
// CHECK:         %{{.*}}:4 = scf.for
func.func @scan_of_lines_keeps_four_totals(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %sums = tensorc.scan addf %x axis 1 outs(%x) : tensor<?x?xf32> -> tensor<?x?xf32>
  return %sums : tensor<?x?xf32>
}

// -----

// CHECK-LABEL: func @scan_of_columns_adds_rows
// CHECK:         scf.for %{{.*}} = %c1
// CHECK:           linalg.generic
func.func @scan_of_columns_adds_rows(%x: tensor<?x64xf32>) -> tensor<?x64xf32> {
  %sums = tensorc.scan addf %x axis 0 outs(%x) : tensor<?x64xf32> -> tensor<?x64xf32>
  return %sums : tensor<?x64xf32>
}

// -----

// Folding the cast makes the source's size static, and leaves that of the result dynamic.
// CHECK-LABEL: func @scan_of_a_cast
// CHECK:         tensorc.launch @scan() ins(%arg0 : tensor<4xf32>)
func.func @scan_of_a_cast(%x: tensor<4xf32>, %e: tensor<?xf32>) -> tensor<?xf32> {
  %any = tensor.cast %x : tensor<4xf32> to tensor<?xf32>
  %sums = tensorc.scan addf %any axis 0 outs(%e) : tensor<?xf32> -> tensor<?xf32>
  return %sums : tensor<?xf32>
}

// -----

// CHECK-LABEL: func @scatter_tests_each_position_once
// CHECK:         tensorc.launch @scatter({{.*}} keeps [0]
// CHECK:         arith.cmpi ult, %{{.*}}, %c8
// CHECK:         scf.if
// CHECK:           linalg.generic
// CHECK:             arith.maximumf
func.func @scatter_tests_each_position_once(%rows: tensor<?x4xf32>, %at: tensor<?x1xi64>,
                                            %x: tensor<8x4xf32>) -> tensor<8x4xf32> {
  %y = tensorc.scatter maximumf %rows at %at outs(%x)
         : tensor<?x4xf32>, tensor<?x1xi64> -> tensor<8x4xf32>
  return %y : tensor<8x4xf32>
}

// -----

// CHECK-LABEL: func @suppress_bounds_its_rows_by_the_boxes
// CHECK:         arith.minsi %{{.*}}, %c50
// CHECK:         tensorc.launch @suppress({{.*}} -> tensor<1x2x?xi64>
func.func @suppress_bounds_its_rows_by_the_boxes(%boxes: tensor<1x50x4xf32>, %scores: tensor<1x2x50xf32>,
                                                 %n: index, %iou: f32, %least: f32) -> tensor<?x3xi64> {
  %rows = tensorc.suppress %boxes, %scores limit %n overlap %iou floor %least
            : tensor<1x50x4xf32>, tensor<1x2x50xf32> -> tensor<?x3xi64>
  return %rows : tensor<?x3xi64>
}
