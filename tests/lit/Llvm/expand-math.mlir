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

// CHECK-LABEL: func @calls_the_library_for_doubles
// CHECK:         scf.for
// CHECK:           call @exp(
func.func @calls_the_library_for_doubles(%x: vector<4xf64>) -> vector<4xf64> {
  %0 = math.exp %x : vector<4xf64>
  return %0 : vector<4xf64>
}
