// RUN: tensorc-opt %s --tensorc-normalize-input --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func @scalar_ops_on_tensors
// CHECK:         linalg.fill
// CHECK:         linalg.generic
// CHECK:           arith.addf {{.*}} : f32
func.func @scalar_ops_on_tensors(%x: tensor<4xf32>, %one: f32) -> tensor<4xf32> {
  %ones = tensor.splat %one : tensor<4xf32>
  %y = arith.addf %x, %ones : tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

// CHECK-LABEL: func @generate
// CHECK:         linalg.index 0
func.func @generate(%n: index) -> tensor<?xi64> {
  %y = tensor.generate %n {
  ^bb0(%i: index):
    %v = arith.index_cast %i : index to i64
    tensor.yield %v : i64
  } : tensor<?xi64>
  return %y : tensor<?xi64>
}

// -----

// CHECK-LABEL: func @reshape_is_checked
// CHECK:         tensor.collapse_shape
// CHECK:         tensorc.check shape
// CHECK:         tensor.expand_shape
func.func @reshape_is_checked(%x: tensor<?x4xf32>, %shape: tensor<2xi64>) -> tensor<?x2xf32> {
  %y = tensor.reshape %x(%shape) : (tensor<?x4xf32>, tensor<2xi64>) -> tensor<?x2xf32>
  return %y : tensor<?x2xf32>
}

// -----

func.func @refuses_buffers() {
  // expected-error @below {{'memref.alloc' is not supported}}
  %buffer = memref.alloc() : memref<4xf32>
  return
}

// -----

// CHECK-LABEL: func @window_of_one_tap_is_cropped
// CHECK:         %[[PART:.+]] = tensor.extract_slice %arg0[0] [4] [1]
// CHECK:         linalg.conv_1d ins(%[[PART]],
func.func @window_of_one_tap_is_cropped(%x: tensor<9xf32>, %w: tensor<1xf32>, %y: tensor<4xf32>) -> tensor<4xf32> {
  %r = linalg.conv_1d ins(%x, %w : tensor<9xf32>, tensor<1xf32>) outs(%y : tensor<4xf32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}
