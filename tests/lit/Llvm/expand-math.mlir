// RUN: tensorc-opt %s --tensorc-expand-math | FileCheck %s

// CHECK-LABEL: func @stays_in_vectors
// CHECK-NOT:     {{math.exp|math.erf|call|scf\.|vector.extract|f64}}
// CHECK:         return
func.func @stays_in_vectors(%x: vector<8xf32>) -> vector<8xf32> {
  %0 = math.exp %x : vector<8xf32>
  %1 = math.erf %0 : vector<8xf32>
  return %1 : vector<8xf32>
}

// CHECK-LABEL: func @multiplies_for_a_cube
// CHECK-COUNT-2: arith.mulf
// CHECK-NEXT:    return
func.func @multiplies_for_a_cube(%x: vector<8xf32>) -> vector<8xf32> {
  %three = arith.constant dense<3.0> : vector<8xf32>
  %0 = math.powf %x, %three : vector<8xf32>
  return %0 : vector<8xf32>
}

// CHECK-LABEL: func @doubles_stay_in_vectors
// CHECK-NOT:     {{math.exp|math.powf|call|scf\.}}
// CHECK:         return
func.func @doubles_stay_in_vectors(%x: vector<4xf64>) -> vector<4xf64> {
  %0 = math.exp %x : vector<4xf64>
  %1 = math.powf %0, %x : vector<4xf64>
  return %1 : vector<4xf64>
}

// CHECK-LABEL: func @calls_the_library_for_a_cube_root
// CHECK:         scf.for
// CHECK:           call @cbrt(
func.func @calls_the_library_for_a_cube_root(%x: vector<4xf64>) -> vector<4xf64> {
  %0 = math.cbrt %x : vector<4xf64>
  return %0 : vector<4xf64>
}

// CHECK-LABEL: func @divides_integers_as_doubles
// CHECK:         arith.divf {{.*}} : vector<8xf64>
func.func @divides_integers_as_doubles(%x: vector<8xi32>, %y: vector<8xi32>) -> vector<8xi32> {
  %0 = arith.divsi %x, %y : vector<8xi32>
  return %0 : vector<8xi32>
}
