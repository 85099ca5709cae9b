// RUN: tensorc-opt %s --tensorc-fold-constants --split-input-file | FileCheck %s

// CHECK-LABEL: func @multiplies_through_a_transpose
// CHECK-NEXT:    arith.constant dense<{{\[\[}}17, 22, 27], [22, 29, 36], [27, 36, 45]]>
// CHECK-NEXT:    return
func.func @multiplies_through_a_transpose() -> tensor<3x3xi32> {
  %a = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %zero = arith.constant 0 : i32
  %e = tensor.empty() : tensor<3x2xi32>
  %t = linalg.transpose ins(%a : tensor<2x3xi32>) outs(%e : tensor<3x2xi32>) permutation = [1, 0]
  %f = tensor.empty() : tensor<3x3xi32>
  %init = linalg.fill ins(%zero : i32) outs(%f : tensor<3x3xi32>) -> tensor<3x3xi32>
  %p = linalg.matmul ins(%t, %a : tensor<3x2xi32>, tensor<2x3xi32>) outs(%init : tensor<3x3xi32>)
         -> tensor<3x3xi32>
  return %p : tensor<3x3xi32>
}

// -----

// CHECK-LABEL: func @reduces_to_two_results
// CHECK-NEXT:    arith.constant dense<7.0{{.*}}> : tensor<f32>
// CHECK-NEXT:    arith.constant dense<1> : tensor<i64>
#all = affine_map<(i) -> (i)>
#one = affine_map<(i) -> ()>
func.func @reduces_to_two_results() -> (tensor<f32>, tensor<i64>) {
  %x = arith.constant dense<[3.0, 7.0, -1.0, 7.0]> : tensor<4xf32>
  %lowest = arith.constant dense<0xFF800000> : tensor<f32>
  %none = arith.constant dense<-1> : tensor<i64>
  %r:2 = linalg.generic {indexing_maps = [#all, #one, #one], iterator_types = ["reduction"]}
      ins(%x : tensor<4xf32>) outs(%lowest, %none : tensor<f32>, tensor<i64>) {
  ^bb0(%v: f32, %best: f32, %at: i64):
    %i = linalg.index 0 : index
    %here = arith.index_cast %i : index to i64
    %better = arith.cmpf ogt, %v, %best : f32
    %0 = arith.select %better, %v, %best : f32
    %1 = arith.select %better, %here, %at : i64
    linalg.yield %0, %1 : f32, i64
  } -> (tensor<f32>, tensor<i64>)
  return %r#0, %r#1 : tensor<f32>, tensor<i64>
}

// -----

// Ties go to even, and values past the largest f16 to infinity.
// CHECK-LABEL: func @gathers_and_rounds
// CHECK-NEXT:    arith.constant dense<[0x7C00, 2.052000e+03, 2.048000e+03, 5.960460e-08]>
func.func @gathers_and_rounds() -> tensor<4xf16> {
  %table = arith.constant dense<[4.0e-8, 2049.0, 2051.0, 65520.0]> : tensor<4xf32>
  %c3 = arith.constant 3 : index
  %e = tensor.empty() : tensor<4xf16>
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      outs(%e : tensor<4xf16>) {
  ^bb0(%out: f16):
    %i = linalg.index 0 : index
    %j = arith.subi %c3, %i : index
    %v = tensor.extract %table[%j] : tensor<4xf32>
    %h = arith.truncf %v : f32 to f16
    linalg.yield %h : f16
  } -> tensor<4xf16>
  return %r : tensor<4xf16>
}

// -----

// CHECK-LABEL: func @slices_pads_and_joins
// CHECK-NEXT:    arith.constant dense<[true, false, false, true, false, true, false]>
func.func @slices_pads_and_joins() -> tensor<7xi1> {
  %x = arith.constant dense<[false, true, false, true, false]> : tensor<5xi1>
  %true = arith.constant true
  %even = tensor.extract_slice %x[0] [2] [2] : tensor<5xi1> to tensor<2xi1>
  %tail = tensor.extract_slice %x[2] [3] [1] : tensor<5xi1> to tensor<3xi1>
  %padded = tensor.pad %even low[1] high[1] {
  ^bb0(%i: index):
    tensor.yield %true : i1
  } : tensor<2xi1> to tensor<4xi1>
  %r = tensor.concat dim(0) %padded, %tail : (tensor<4xi1>, tensor<3xi1>) -> tensor<7xi1>
  return %r : tensor<7xi1>
}

// -----

// CHECK-LABEL: func @keeps_what_would_grow
// CHECK:         %[[REPEATED:.*]] = linalg.broadcast
// CHECK:         %[[SUM:.*]] = linalg.add ins(%[[REPEATED]], %[[REPEATED]]
// CHECK-NEXT:    %[[ROW:.*]] = arith.constant dense<{{\[\[}}2, 4]]>
// CHECK-NEXT:    return %[[SUM]], %[[ROW]]
func.func @keeps_what_would_grow() -> (tensor<5000x2xi64>, tensor<1x2xi64>) {
  %x = arith.constant dense<[1, 2]> : tensor<2xi64>
  %e = tensor.empty() : tensor<5000x2xi64>
  %b = linalg.broadcast ins(%x : tensor<2xi64>) outs(%e : tensor<5000x2xi64>) dimensions = [0]
  %s = linalg.add ins(%b, %b : tensor<5000x2xi64>, tensor<5000x2xi64>)
         outs(%e : tensor<5000x2xi64>) -> tensor<5000x2xi64>
  %row = tensor.extract_slice %s[4999, 0] [1, 2] [1, 1] : tensor<5000x2xi64> to tensor<1x2xi64>
  return %s, %row : tensor<5000x2xi64>, tensor<1x2xi64>
}

// -----

// CHECK-LABEL: func @shares_a_blob_and_keeps_a_large_transpose
// CHECK-NEXT:    arith.constant dense_resource<weight> : tensor<5x13xi8>
// CHECK:         linalg.transpose
// CHECK:       weight: "0x0100000000010203
func.func @shares_a_blob_and_keeps_a_large_transpose() -> tensor<13x5xi8> {
  %w = arith.constant dense_resource<weight> : tensor<65xi8>
  %m = tensor.expand_shape %w [[0, 1]] output_shape [5, 13] : tensor<65xi8> into tensor<5x13xi8>
  %e = tensor.empty() : tensor<13x5xi8>
  %t = linalg.transpose ins(%m : tensor<5x13xi8>) outs(%e : tensor<13x5xi8>) permutation = [1, 0]
  return %t : tensor<13x5xi8>
}
{-# dialect_resources: {builtin: {weight: "0x01000000000102030405060708090A0B0C0D0E0F101112131415161718191A1B1C1D1E1F202122232425262728292A2B2C2D2E2F303132333435363738393A3B3C3D3E3F40"}} #-}
