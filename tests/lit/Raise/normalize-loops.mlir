// RUN: tensorc-opt %s --tensorc-scalarize-indices --tensorc-normalize-loops --tensorc-simplify-carries | FileCheck %s

// CHECK-LABEL: func @drops_invariant_and_second_counter
// CHECK:         scf.for %[[I:.*]] = %c0 to %c4 step %c1 iter_args(%{{[^,]*}}) -> (f32)
// CHECK-NEXT:      %[[SCALED:.*]] = arith.muli %[[I]], %c3
// CHECK-NEXT:      %[[K:.*]] = arith.addi %[[SCALED]], %c2
// CHECK-NEXT:      tensor.extract %arg0[%[[K]]]
// CHECK:         return %{{.*}}, %arg1, %c14
func.func @drops_invariant_and_second_counter(%x: tensor<20xf32>, %c: f32) -> (f32, f32, index) {
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c9 = arith.constant 9 : index
  %r:3 = scf.for %i = %c2 to %c9 step %c2 iter_args(%s = %c, %same = %c, %k = %c2) -> (f32, f32, index) {
    %v = tensor.extract %x[%k] : tensor<20xf32>
    %next = math.fma %s, %same, %v : f32
    %further = arith.addi %k, %c3 : index
    scf.yield %next, %same, %further : f32, f32, index
  }
  return %r#0, %r#1, %r#2 : f32, f32, index
}

// As an ONNX Loop has it: no limit on the trips, and a flag that tests a counter in a tensor.
// CHECK-LABEL: func @counts_trips_from_carried_test
// CHECK-NOT:     scf.while
// CHECK:         scf.for %{{.*}} = %c0 to %c4 step %c1 iter_args(%{{[^,]*}}) -> (f32)
// CHECK-NOT:       linalg
func.func @counts_trips_from_carried_test(%start: f32) -> f32 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %ten = arith.constant 10 : i64
  %limit = arith.constant 9223372036854775807 : i64
  %true = arith.constant true
  %first = arith.constant dense<0> : tensor<i64>
  %three = arith.constant dense<3> : tensor<i64>
  %r:3 = scf.while (%i = %zero, %flag = %true, %k = %first, %s = %start) : (i64, i1, tensor<i64>, f32) -> (i64, tensor<i64>, f32) {
    %below = arith.cmpi slt, %i, %limit : i64
    %goes = arith.andi %below, %flag : i1
    scf.condition(%goes) %i, %k, %s : i64, tensor<i64>, f32
  } do {
  ^bb0(%i: i64, %k: tensor<i64>, %s: f32):
    %trip = arith.addi %i, %one : i64
    %further = linalg.add ins(%k, %three : tensor<i64>, tensor<i64>) outs(%first : tensor<i64>) -> tensor<i64>
    %count = tensor.extract %further[] : tensor<i64>
    %flag = arith.cmpi slt, %count, %ten : i64
    %next = math.sin %s : f32
    scf.yield %trip, %flag, %further, %next : i64, i1, tensor<i64>, f32
  }
  return %r#2 : f32
}

// CHECK-LABEL: func @preallocates_what_is_appended
// CHECK:         %[[ALL:.*]] = tensor.empty
// CHECK:         scf.for %[[I:.*]] = {{.*}} iter_args(%[[Y:.*]] = %[[ALL]])
// CHECK-NEXT:      tensor.insert_slice %arg0 into %[[Y]][%[[I]], 0] [1, 4] [1, 1]
func.func @preallocates_what_is_appended(%row: tensor<1x4xf32>, %n: index) -> tensor<?x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %none = tensor.empty(%c0) : tensor<?x4xf32>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%y = %none) -> tensor<?x4xf32> {
    %next = tensor.concat dim(0) %y, %row : (tensor<?x4xf32>, tensor<1x4xf32>) -> tensor<?x4xf32>
    scf.yield %next : tensor<?x4xf32>
  }
  return %r : tensor<?x4xf32>
}

// x[i : i + 2] for i below len(x) - 1 is never cut short, and x[i + 1 : i + 3] is on the last trip.
// CHECK-LABEL: func @drops_only_idle_clamps
// CHECK:         tensor.extract_slice %arg0[%{{.*}}] [2] [1]
// CHECK:         tensor.extract_slice %arg0[%{{.*}}] [%{{.*}}] [1]
func.func @drops_only_idle_clamps(%x: tensor<?xf32>, %init: tensor<f32>) -> tensor<f32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %end = arith.subi %n, %c1 : index
  %r = scf.for %i = %c0 to %end step %c1 iter_args(%s = %init) -> tensor<f32> {
    %size = affine.min affine_map<(i)[n] -> (2, n - i)>(%i)[%n]
    %pair = tensor.extract_slice %x[%i] [%size] [1] : tensor<?xf32> to tensor<?xf32>
    %sum = linalg.reduce { arith.addf } ins(%pair : tensor<?xf32>) outs(%s : tensor<f32>) dimensions = [0]
    %ahead = arith.addi %i, %c1 : index
    %less = affine.min affine_map<(i)[n] -> (2, n - i)>(%ahead)[%n]
    %rest = tensor.extract_slice %x[%ahead] [%less] [1] : tensor<?xf32> to tensor<?xf32>
    %next = linalg.reduce { arith.addf } ins(%rest : tensor<?xf32>) outs(%sum : tensor<f32>) dimensions = [0]
    scf.yield %next : tensor<f32>
  }
  return %r : tensor<f32>
}
