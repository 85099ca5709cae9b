// RUN: tensorc-opt %s --tensorc-generalize --tensorc-expose-copies | FileCheck %s

// CHECK-LABEL: func @copies_a_returned_slice
// CHECK:         %[[SLICE:.+]] = tensor.extract_slice
// CHECK:         %[[COPY:.+]] = linalg.generic {{.*}} ins(%[[SLICE]] :
// CHECK:         return %[[COPY]]
func.func @copies_a_returned_slice(%x: tensor<8xf32>) -> tensor<4xf32> {
  %s = tensor.extract_slice %x[0] [4] [2] : tensor<8xf32> to tensor<4xf32>
  return %s : tensor<4xf32>
}

// CHECK-LABEL: func @producer_writes_into_the_concatenation
// CHECK:         %[[EXP:.+]] = linalg.generic
// CHECK:         tensor.insert_slice %[[EXP]] into %{{.+}}[0] [4] [1]
// CHECK:         %[[COPY:.+]] = linalg.generic {{.*}} ins(%arg0 :
// CHECK:         tensor.insert_slice %[[COPY]] into %{{.+}}[4] [4] [1]
func.func @producer_writes_into_the_concatenation(%x: tensor<4xf32>) -> tensor<8xf32> {
  %e = tensor.empty() : tensor<4xf32>
  %a = linalg.exp ins(%x : tensor<4xf32>) outs(%e : tensor<4xf32>) -> tensor<4xf32>
  %y = tensor.concat dim(0) %a, %x : (tensor<4xf32>, tensor<4xf32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// CHECK-LABEL: func @keeps_the_pad_of_a_window
// CHECK:         tensor.pad
// CHECK-NOT:     tensor.insert_slice
func.func @keeps_the_pad_of_a_window(%x: tensor<8xf32>, %w: tensor<3xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  %zero = arith.constant 0.0 : f32
  %p = tensor.pad %x low[1] high[1] {
  ^bb0(%i: index):
    tensor.yield %zero : f32
  } : tensor<8xf32> to tensor<10xf32>
  %r = linalg.conv_1d ins(%p, %w : tensor<10xf32>, tensor<3xf32>) outs(%y : tensor<8xf32>) -> tensor<8xf32>
  return %r : tensor<8xf32>
}
