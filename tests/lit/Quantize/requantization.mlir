// RUN: tensorc-opt %s --tensorc-tabulate-functions --tensorc-fold-requantization | FileCheck %s

#each = {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}

// CHECK-LABEL: func @scales_and_relu_are_merged
// CHECK-DAG:     arith.constant 1.250000e-01
// CHECK:         arith.mulf
// CHECK-NOT:     arith.divf
// CHECK-NOT:     arith.maximumf
// CHECK:         arith.trunci {{.*}} overflow<nuw>
func.func @scales_and_relu_are_merged(%sums: tensor<?xi32>, %e: tensor<?xi8>) -> tensor<?xi8> {
  %zero = arith.constant 0.0 : f32
  %half = arith.constant 0.5 : f32
  %four = arith.constant 4.0 : f32
  %top = arith.constant 255.0 : f32
  %y = linalg.generic #each ins(%sums : tensor<?xi32>) outs(%e : tensor<?xi8>) {
  ^bb0(%sum: i32, %old: i8):
    %0 = arith.sitofp %sum : i32 to f32
    %1 = arith.mulf %0, %half : f32
    %2 = arith.maximumf %1, %zero : f32
    %3 = arith.divf %2, %four : f32
    %4 = math.roundeven %3 : f32
    %5 = arith.maxnumf %4, %zero : f32
    %6 = arith.minnumf %5, %top : f32
    %7 = arith.fptosi %6 : f32 to i32
    %8 = arith.trunci %7 : i32 to i8
    linalg.yield %8 : i8
  } -> tensor<?xi8>
  return %y : tensor<?xi8>
}

// CHECK-LABEL: func @relu_by_a_select_is_a_bound_too
// CHECK-NOT:     arith.select
// CHECK-NOT:     arith.divf
// CHECK:         linalg.yield
func.func @relu_by_a_select_is_a_bound_too(%sums: tensor<?xi32>, %e: tensor<?xi8>) -> tensor<?xi8> {
  %zero = arith.constant 0.0 : f32
  %three = arith.constant 3.0 : f32
  %top = arith.constant 255.0 : f32
  %y = linalg.generic #each ins(%sums : tensor<?xi32>) outs(%e : tensor<?xi8>) {
  ^bb0(%sum: i32, %old: i8):
    %0 = arith.sitofp %sum : i32 to f32
    %negative = arith.cmpf olt, %0, %zero : f32
    %1 = arith.select %negative, %zero, %0 : f32
    %2 = arith.divf %1, %three : f32
    %3 = math.roundeven %2 : f32
    %4 = arith.maxnumf %3, %zero : f32
    %5 = arith.minnumf %4, %top : f32
    %6 = arith.fptosi %5 : f32 to i32
    %7 = arith.trunci %6 : i32 to i8
    linalg.yield %7 : i8
  } -> tensor<?xi8>
  return %y : tensor<?xi8>
}

// CHECK-LABEL: func @real_activations_keep_their_division
// CHECK:         arith.divf
func.func @real_activations_keep_their_division(%x: tensor<?xf32>, %e: tensor<?xi8>) -> tensor<?xi8> {
  %zero = arith.constant 0.0 : f32
  %three = arith.constant 3.0 : f32
  %top = arith.constant 255.0 : f32
  %y = linalg.generic #each ins(%x : tensor<?xf32>) outs(%e : tensor<?xi8>) {
  ^bb0(%real: f32, %old: i8):
    %0 = arith.divf %real, %three : f32
    %1 = math.roundeven %0 : f32
    %2 = arith.maxnumf %1, %zero : f32
    %3 = arith.minnumf %2, %top : f32
    %4 = arith.fptosi %3 : f32 to i32
    %5 = arith.trunci %4 : i32 to i8
    linalg.yield %5 : i8
  } -> tensor<?xi8>
  return %y : tensor<?xi8>
}

// CHECK-LABEL: func @function_of_a_byte_is_looked_up
// CHECK:         %[[TABLE:.*]] = arith.constant {{.*}} : tensor<256xi8>
// CHECK-NOT:     math.tanh
// CHECK:         tensor.extract %[[TABLE]]
func.func @function_of_a_byte_is_looked_up(%q: tensor<?xi8>) -> tensor<?xi8> {
  %y = linalg.generic #each ins(%q : tensor<?xi8>) outs(%q : tensor<?xi8>) {
  ^bb0(%byte: i8, %old: i8):
    %0 = arith.sitofp %byte : i8 to f32
    %1 = math.tanh %0 : f32
    %2 = math.roundeven %1 : f32
    %3 = arith.fptosi %2 : f32 to i8
    linalg.yield %3 : i8
  } -> tensor<?xi8>
  return %y : tensor<?xi8>
}
