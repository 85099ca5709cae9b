// RUN: tensorc-opt %s --tensorc-expand-conversions --canonicalize | FileCheck %s

// The sum 1 + 2^-8 is a tie, which goes to the even neighbour.
// CHECK-LABEL: func @computes_bf16_in_f32
// CHECK-NEXT:    arith.constant 1.000000e+00 : bf16
func.func @computes_bf16_in_f32() -> bf16 {
  %a = arith.constant 1.0 : bf16
  %b = arith.constant 0.00390625 : bf16
  %0 = arith.addf %a, %b : bf16
  return %0 : bf16
}

// CHECK-LABEL: func @truncates_with_integers
// CHECK-NOT:     arith.truncf
// CHECK:         arith.trunci {{.*}} to vector<8xi16>
func.func @truncates_with_integers(%x: vector<8xf32>) -> vector<8xbf16> {
  %0 = arith.truncf %x : vector<8xf32> to vector<8xbf16>
  return %0 : vector<8xbf16>
}

// CHECK-LABEL: func @defines_every_conversion
// CHECK-NEXT:    arith.constant -2147483648 : i32
func.func @defines_every_conversion() -> i32 {
  %huge = arith.constant 1.0e30 : f32
  %0 = arith.fptosi %huge : f32 to i32
  return %0 : i32
}
