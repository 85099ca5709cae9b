// Loops that combine a term into a carried value on each trip.
// RUN: tensorc-opt %s --split-input-file --tensorc-stage-raise | FileCheck %s --implicit-check-not=scf.

// CHECK-LABEL: func @reduces_with_each_combiner
// CHECK-DAG:     arith.addf %out
// CHECK-DAG:     arith.mulf %out
// CHECK-DAG:     arith.minimumf %out
// CHECK-DAG:     arith.maximumf %out
// CHECK-DAG:     arith.andi %out
// CHECK-DAG:     arith.ori %out
func.func @reduces_with_each_combiner(%x: tensor<?xf32>, %s: f32, %t: i1) -> (f32, f32, f32, f32, i1, i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %r:6 = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %s, %product = %s, %least = %s, %most = %s, %all = %t, %any = %t) -> (f32, f32, f32, f32, i1, i1) {
    %v = tensor.extract %x[%i] : tensor<?xf32>
    %above = arith.cmpf ogt, %v, %s : f32
    %0 = arith.addf %v, %sum : f32
    %1 = arith.mulf %product, %v : f32
    %2 = arith.minimumf %least, %v : f32
    %3 = arith.maximumf %most, %v : f32
    %4 = arith.andi %all, %above : i1
    %5 = arith.ori %any, %above : i1
    scf.yield %0, %1, %2, %3, %4, %5 : f32, f32, f32, f32, i1, i1
  }
  return %r#0, %r#1, %r#2, %r#3, %r#4, %r#5 : f32, f32, f32, f32, i1, i1
}

// CHECK-LABEL: func @subtracts_rows
// CHECK:         iterator_types = ["reduction", "parallel"]} ins(%arg0 : tensor<9x4xf32>) outs(%arg1 :
// CHECK:           %[[TERM:.*]] = arith.negf %in
// CHECK:           arith.addf %out, %[[TERM]]
func.func @subtracts_rows(%x: tensor<9x4xf32>, %init: tensor<4xf32>) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %r = scf.for %i = %c0 to %c9 step %c1 iter_args(%s = %init) -> tensor<4xf32> {
    %row = tensor.extract_slice %x[%i, 0] [1, 4] [1, 1] : tensor<9x4xf32> to tensor<4xf32>
    %empty = tensor.empty() : tensor<4xf32>
    %next = linalg.sub ins(%s, %row : tensor<4xf32>, tensor<4xf32>) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
    scf.yield %next : tensor<4xf32>
  }
  return %r : tensor<4xf32>
}

// CHECK-LABEL: func @scans_running_sum
// CHECK:         tensorc.scan addf {{.*}} : tensor<10xf32>
// CHECK:         tensor.extract_slice %{{.*}}[1] [9] [1]
func.func @scans_running_sum(%x: tensor<9xf32>, %start: f32) -> tensor<9xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %init = tensor.empty() : tensor<9xf32>
  %r:2 = scf.for %i = %c0 to %c9 step %c1 iter_args(%s = %start, %y = %init) -> (f32, tensor<9xf32>) {
    %v = tensor.extract %x[%i] : tensor<9xf32>
    %sum = arith.addf %s, %v : f32
    %next = tensor.insert %sum into %y[%i] : tensor<9xf32>
    scf.yield %sum, %next : f32, tensor<9xf32>
  }
  return %r#1 : tensor<9xf32>
}

// CHECK-LABEL: func @sums_products_without_storing_them
// CHECK-NEXT:    %[[C:.*]] = linalg.batch_reduce_matmul ins(%arg0, %arg1 : {{.*}}) outs(%arg2 :
// CHECK-NEXT:    return %[[C]]
func.func @sums_products_without_storing_them(%a: tensor<6x2x3xf32>, %b: tensor<6x3x4xf32>, %init: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  %zeros = arith.constant dense<0.0> : tensor<2x4xf32>
  %r = scf.for %i = %c0 to %c6 step %c1 iter_args(%c = %init) -> tensor<2x4xf32> {
    %ai = tensor.extract_slice %a[%i, 0, 0] [1, 2, 3] [1, 1, 1] : tensor<6x2x3xf32> to tensor<2x3xf32>
    %bi = tensor.extract_slice %b[%i, 0, 0] [1, 3, 4] [1, 1, 1] : tensor<6x3x4xf32> to tensor<3x4xf32>
    %v = linalg.matmul ins(%ai, %bi : tensor<2x3xf32>, tensor<3x4xf32>) outs(%zeros : tensor<2x4xf32>) -> tensor<2x4xf32>
    %next = linalg.add ins(%c, %v : tensor<2x4xf32>, tensor<2x4xf32>) outs(%zeros : tensor<2x4xf32>) -> tensor<2x4xf32>
    scf.yield %next : tensor<2x4xf32>
  }
  return %r : tensor<2x4xf32>
}

// y[p] += x[p, q]
// CHECK-LABEL: func @reduces_into_element_of_nest
// CHECK:         iterator_types = ["parallel", "reduction"]} ins(%arg0 : tensor<3x5xf32>) outs(%arg1 :
func.func @reduces_into_element_of_nest(%x: tensor<3x5xf32>, %init: tensor<3xf32>) -> tensor<3xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c5 = arith.constant 5 : index
  %r = scf.for %p = %c0 to %c3 step %c1 iter_args(%outer = %init) -> tensor<3xf32> {
    %inner = scf.for %q = %c0 to %c5 step %c1 iter_args(%y = %outer) -> tensor<3xf32> {
      %old = tensor.extract %y[%p] : tensor<3xf32>
      %v = tensor.extract %x[%p, %q] : tensor<3x5xf32>
      %sum = arith.addf %old, %v : f32
      %next = tensor.insert %sum into %y[%p] : tensor<3xf32>
      scf.yield %next : tensor<3xf32>
    }
    scf.yield %inner : tensor<3xf32>
  }
  return %r : tensor<3xf32>
}

// -----

// Adding each product's terms straight to C would reorder the sum.
// CHECK-LABEL: func @keeps_order_of_sums_when_strict
// CHECK:         linalg.batch_matmul
// CHECK:         iterator_types = ["reduction", "parallel", "parallel"]
module attributes {tensorc.target = #tensorc.target<strict_math = true>} {
func.func @keeps_order_of_sums_when_strict(%a: tensor<6x2x2xf32>, %init: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  %zeros = arith.constant dense<0.0> : tensor<2x2xf32>
  %r = scf.for %i = %c0 to %c6 step %c1 iter_args(%c = %init) -> tensor<2x2xf32> {
    %ai = tensor.extract_slice %a[%i, 0, 0] [1, 2, 2] [1, 1, 1] : tensor<6x2x2xf32> to tensor<2x2xf32>
    %v = linalg.matmul ins(%ai, %ai : tensor<2x2xf32>, tensor<2x2xf32>) outs(%zeros : tensor<2x2xf32>) -> tensor<2x2xf32>
    %next = linalg.add ins(%c, %v : tensor<2x2xf32>, tensor<2x2xf32>) outs(%zeros : tensor<2x2xf32>) -> tensor<2x2xf32>
    scf.yield %next : tensor<2x2xf32>
  }
  return %r : tensor<2x2xf32>
}
}
