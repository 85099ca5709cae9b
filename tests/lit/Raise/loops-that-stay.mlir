// RUN: tensorc-opt %s --tensorc-stage-raise --remarks-filter=raise --verify-diagnostics | FileCheck %s

// h = tanh(h @ W + x[i] @ U)
// CHECK-LABEL: func @lifts_independent_part_of_recurrence
// CHECK:         %[[ALL:.*]] = linalg.matmul ins(%arg0, %arg2 :
// CHECK:         scf.for %[[I:[^ ]*]] =
// CHECK-NEXT:      tensor.extract_slice %[[ALL]][%[[I]], 0]
// CHECK-NEXT:      linalg.vecmat
// CHECK-NEXT:      linalg.tanh
func.func @lifts_independent_part_of_recurrence(%x: tensor<9x3xf32>, %w: tensor<4x4xf32>, %u: tensor<3x4xf32>) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %zeros = arith.constant dense<0.0> : tensor<4xf32>
  // expected-remark @below {{each trip needs the result of the one before; its independent part was lifted out}}
  %r = scf.for %i = %c0 to %c9 step %c1 iter_args(%h = %zeros) -> tensor<4xf32> {
    %row = tensor.extract_slice %x[%i, 0] [1, 3] [1, 1] : tensor<9x3xf32> to tensor<3xf32>
    %fed = linalg.vecmat ins(%row, %u : tensor<3xf32>, tensor<3x4xf32>) outs(%zeros : tensor<4xf32>) -> tensor<4xf32>
    %sum = linalg.vecmat ins(%h, %w : tensor<4xf32>, tensor<4x4xf32>) outs(%fed : tensor<4xf32>) -> tensor<4xf32>
    %next = linalg.tanh ins(%sum : tensor<4xf32>) outs(%zeros : tensor<4xf32>) -> tensor<4xf32>
    scf.yield %next : tensor<4xf32>
  }
  return %r : tensor<4xf32>
}

// CHECK-LABEL: func @keeps_sum_of_own_function
// CHECK:         scf.for
// CHECK-NOT:     tensorc.scan
func.func @keeps_sum_of_own_function(%start: f32, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  // expected-remark @below {{each trip needs the result of the one before}}
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %start) -> f32 {
    %term = math.sin %s : f32
    %next = arith.addf %s, %term : f32
    scf.yield %next : f32
  }
  return %r : f32
}

// CHECK-LABEL: func @keeps_read_of_earlier_write
// CHECK:         scf.for
func.func @keeps_read_of_earlier_write(%init: tensor<?xf32>, %n: index) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  // expected-remark @below {{a trip may read what another one writes}}
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%y = %init) -> tensor<?xf32> {
    %ahead = arith.addi %i, %c1 : index
    %v = tensor.extract %y[%i] : tensor<?xf32>
    %next = tensor.insert %v into %y[%ahead] : tensor<?xf32>
    scf.yield %next : tensor<?xf32>
  }
  return %r : tensor<?xf32>
}

// CHECK-LABEL: func @keeps_writes_that_may_overlap
// CHECK-COUNT-3: scf.for
func.func @keeps_writes_that_may_overlap(%x: tensor<4xf32>, %p: tensor<4xi64>, %part: tensor<3xf32>, %init: tensor<9xf32>) -> tensor<9xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  // expected-remark @below {{its writes may overlap}}
  %wide = scf.for %i = %c0 to %c4 step %c1 iter_args(%y = %init) -> tensor<9xf32> {
    %to = arith.addi %i, %i : index
    %next = tensor.insert_slice %part into %y[%to] [3] [1] : tensor<3xf32> into tensor<9xf32>
    scf.yield %next : tensor<9xf32>
  }
  // expected-remark @below {{its writes may overlap}}
  %still = scf.for %i = %c0 to %c4 step %c1 iter_args(%y = %wide) -> tensor<9xf32> {
    %v = tensor.extract %x[%i] : tensor<4xf32>
    %next = tensor.insert %v into %y[%c1] : tensor<9xf32>
    scf.yield %next : tensor<9xf32>
  }
  // expected-remark @below {{its writes may overlap}}
  %indirect = scf.for %i = %c0 to %c4 step %c1 iter_args(%y = %still) -> tensor<9xf32> {
    %v = tensor.extract %x[%i] : tensor<4xf32>
    %entry = tensor.extract %p[%i] : tensor<4xi64>
    %to = arith.index_cast %entry : i64 to index
    %next = tensor.insert %v into %y[%to] : tensor<9xf32>
    scf.yield %next : tensor<9xf32>
  }
  return %indirect : tensor<9xf32>
}

// CHECK-LABEL: func @keeps_exit_on_data
// CHECK:         scf.while
func.func @keeps_exit_on_data(%start: f32, %limit: f32) -> f32 {
  // expected-remark @below {{its exit depends on data}}
  %r = scf.while (%s = %start) : (f32) -> f32 {
    %goes = arith.cmpf olt, %s, %limit : f32
    scf.condition(%goes) %s : f32
  } do {
  ^bb0(%s: f32):
    %next = arith.addf %s, %s : f32
    scf.yield %next : f32
  }
  return %r : f32
}

// s += sum(x[:i])
// CHECK-LABEL: func @keeps_shapes_that_change
// CHECK:         scf.for
func.func @keeps_shapes_that_change(%x: tensor<9xf32>, %init: tensor<f32>) -> tensor<f32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  // expected-remark @below {{shapes change from one trip to the next}}
  %r = scf.for %i = %c0 to %c9 step %c1 iter_args(%s = %init) -> tensor<f32> {
    %head = tensor.extract_slice %x[0] [%i] [1] : tensor<9xf32> to tensor<?xf32>
    %next = linalg.reduce { arith.addf } ins(%head : tensor<?xf32>) outs(%s : tensor<f32>) dimensions = [0]
    scf.yield %next : tensor<f32>
  }
  return %r : tensor<f32>
}

// CHECK-LABEL: func @keeps_random_draws
// CHECK:         scf.for
// CHECK-NEXT:      tensorc.random_seed
func.func @keeps_random_draws(%init: tensor<9xi64>) -> tensor<9xi64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  // expected-remark @below {{each trip draws its own random numbers}}
  %r = scf.for %i = %c0 to %c9 step %c1 iter_args(%y = %init) -> tensor<9xi64> {
    %seed = tensorc.random_seed
    %next = tensor.insert %seed into %y[%i] : tensor<9xi64>
    scf.yield %next : tensor<9xi64>
  }
  return %r : tensor<9xi64>
}

// A trip reads 4 KiB and makes 4 MiB, so 16 trips fit in the budget.
// CHECK-LABEL: func @raises_in_blocks_past_memory_budget
// CHECK:         scf.for %{{.*}} step %c16
// CHECK:           tensor.empty(%{{.*}}) : tensor<?x1024x1024xf32>
// CHECK-NOT:       scf.for
func.func @raises_in_blocks_past_memory_budget(%x: tensor<?x1024xf32>, %init: tensor<f32>) -> tensor<f32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c0 : tensor<?x1024xf32>
  // expected-remark @below {{in blocks that keep to the memory budget of 67108864 bytes}}
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %init) -> tensor<f32> {
    %row = tensor.extract_slice %x[%i, 0] [1, 1024] [1, 1] : tensor<?x1024xf32> to tensor<1024xf32>
    %empty = tensor.empty() : tensor<1024x1024xf32>
    %square = linalg.broadcast ins(%row : tensor<1024xf32>) outs(%empty : tensor<1024x1024xf32>) dimensions = [0]
    %weights = linalg.softmax dimension(1) ins(%square : tensor<1024x1024xf32>) outs(%empty : tensor<1024x1024xf32>) -> tensor<1024x1024xf32>
    %next = linalg.reduce { arith.maximumf } ins(%weights : tensor<1024x1024xf32>) outs(%s : tensor<f32>) dimensions = [0, 1]
    scf.yield %next : tensor<f32>
  }
  return %r : tensor<f32>
}

// With no trips, `%k` may be out of range.
// CHECK-LABEL: func @guards_invariant_read
// CHECK:         scf.if
// CHECK-NEXT:      tensor.extract %arg0[%arg1]
// CHECK-NOT:     scf.for
func.func @guards_invariant_read(%x: tensor<4xf32>, %k: index, %n: index, %init: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  // expected-remark @below {{the loop was raised}}
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%y = %init) -> tensor<?xf32> {
    %v = tensor.extract %x[%k] : tensor<4xf32>
    %next = tensor.insert %v into %y[%i] : tensor<?xf32>
    scf.yield %next : tensor<?xf32>
  }
  return %r : tensor<?xf32>
}
