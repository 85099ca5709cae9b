// Loops that write their own part on each trip.
// RUN: tensorc-opt %s --tensorc-stage-raise --remarks-filter=raise 2>%t | FileCheck %s --implicit-check-not=scf.
// RUN: FileCheck %s --input-file=%t --check-prefix=REMARK --implicit-check-not=stays

// REMARK: the loop was raised to whole-tensor ops

// CHECK-LABEL: func @maps_rows_with_shared_weights
// CHECK-SAME:    (%[[X:.*]]: tensor<?x16xf32>, %[[W:.*]]: tensor<16x8xf32>)
// CHECK:         %[[Y:.*]] = linalg.matmul ins(%[[X]], %[[W]] :
// CHECK:         return %[[Y]]
func.func @maps_rows_with_shared_weights(%x: tensor<?x16xf32>, %w: tensor<16x8xf32>) -> tensor<?x8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zeros = arith.constant dense<0.0> : tensor<8xf32>
  %n = tensor.dim %x, %c0 : tensor<?x16xf32>
  %init = tensor.empty(%n) : tensor<?x8xf32>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%y = %init) -> tensor<?x8xf32> {
    %row = tensor.extract_slice %x[%i, 0] [1, 16] [1, 1] : tensor<?x16xf32> to tensor<16xf32>
    %v = linalg.vecmat ins(%row, %w : tensor<16xf32>, tensor<16x8xf32>) outs(%zeros : tensor<8xf32>) -> tensor<8xf32>
    %next = tensor.insert_slice %v into %y[%i, 0] [1, 8] [1, 1] : tensor<8xf32> into tensor<?x8xf32>
    scf.yield %next : tensor<?x8xf32>
  }
  return %r : tensor<?x8xf32>
}

// for i in (1, 3, 5): y[2:4, 19 - 2*i, 1:6] = cos(x[0:2, 19 - 3*i, 0:5])
// A slice's stride is positive, so a write that goes backwards reverses what it writes.
// CHECK-LABEL: func @steps_backwards
// CHECK:         tensor.extract_slice %{{.*}}[0, 4, 0] [2, 3, 5] [1, 6, 1]
// CHECK:         arith.subi
// CHECK-NEXT:    tensor.extract
// CHECK:         math.cos
// CHECK-NOT:     math.cos
// CHECK:         tensor.insert_slice %{{.*}}[2, 9, 1] [2, 3, 5] [1, 4, 1]
func.func @steps_backwards(%x: tensor<5x20x6xf32>, %init: tensor<5x20x6xf32>) -> tensor<5x20x6xf32> {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c7 = arith.constant 7 : index
  %r = scf.for %i = %c1 to %c7 step %c2 iter_args(%y = %init) -> tensor<5x20x6xf32> {
    %from = affine.apply affine_map<(i) -> (19 - 3 * i)>(%i)
    %to = affine.apply affine_map<(i) -> (19 - 2 * i)>(%i)
    %part = tensor.extract_slice %x[0, %from, 0] [2, 1, 5] [1, 1, 1] : tensor<5x20x6xf32> to tensor<2x5xf32>
    %empty = tensor.empty() : tensor<2x5xf32>
    %cos = linalg.map { math.cos } ins(%part : tensor<2x5xf32>) outs(%empty : tensor<2x5xf32>)
    %next = tensor.insert_slice %cos into %y[2, %to, 1] [2, 1, 5] [1, 1, 1] : tensor<2x5xf32> into tensor<5x20x6xf32>
    scf.yield %next : tensor<5x20x6xf32>
  }
  return %r : tensor<5x20x6xf32>
}

// CHECK-LABEL: func @copies_once
// CHECK-SAME:    %[[P:[^:]*]]: index, %[[Q:[^:]*]]: index
// CHECK:         %[[PART:.*]] = tensor.extract_slice %{{.*}}[%[[Q]]]
// CHECK-NEXT:    tensor.insert_slice %[[PART]] into %{{.*}}[%[[P]]]
func.func @copies_once(%p: index, %q: index, %n: index, %x: tensor<?xf32>, %init: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%y = %init) -> tensor<?xf32> {
    %from = arith.addi %i, %q : index
    %to = arith.addi %i, %p : index
    %v = tensor.extract %x[%from] : tensor<?xf32>
    %next = tensor.insert %v into %y[%to] : tensor<?xf32>
    scf.yield %next : tensor<?xf32>
  }
  return %r : tensor<?xf32>
}

// CHECK-LABEL: func @fills_once
// CHECK:         %[[FILL:.*]] = linalg.fill {{.*}} -> tensor<4x6xf32>
// CHECK-NEXT:    tensor.insert_slice %[[FILL]] into %{{.*}}[0, 0] [4, 6] [1, 1]
func.func @fills_once(%init: tensor<4x9xf32>) -> tensor<4x9xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  %column = arith.constant dense<2.0> : tensor<4xf32>
  %r = scf.for %i = %c0 to %c6 step %c1 iter_args(%y = %init) -> tensor<4x9xf32> {
    %next = tensor.insert_slice %column into %y[0, %i] [4, 1] [1, 1] : tensor<4xf32> into tensor<4x9xf32>
    scf.yield %next : tensor<4x9xf32>
  }
  return %r : tensor<4x9xf32>
}

// CHECK-LABEL: func @gathers_and_scatters_diagonals
// CHECK:         tensor.extract %arg0[%{{.*}}, %{{.*}}]
// CHECK:         math.exp
// CHECK:         tensorc.scatter assign {{.*}} : tensor<4xf32>, tensor<4x2xi64> -> tensor<4x4xf32>
func.func @gathers_and_scatters_diagonals(%x: tensor<4x8xf32>, %init: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %r = scf.for %i = %c0 to %c4 step %c1 iter_args(%y = %init) -> tensor<4x4xf32> {
    %twice = arith.addi %i, %i : index
    %v = tensor.extract %x[%i, %twice] : tensor<4x8xf32>
    %e = math.exp %v : f32
    %next = tensor.insert %e into %y[%i, %i] : tensor<4x4xf32>
    scf.yield %next : tensor<4x4xf32>
  }
  return %r : tensor<4x4xf32>
}

// CHECK-LABEL: func @slices_by_scaled_table
// CHECK:         %[[Y:.*]] = tensor.extract_slice %arg0[2] [4] [6]
// CHECK-NEXT:    return %[[Y]]
func.func @slices_by_scaled_table(%x: tensor<30xf32>) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %table = arith.constant dense<[1, 4, 7, 10]> : tensor<4xi64>
  %doubled = linalg.add ins(%table, %table : tensor<4xi64>, tensor<4xi64>) outs(%table : tensor<4xi64>) -> tensor<4xi64>
  %init = tensor.empty() : tensor<4xf32>
  %r = scf.for %i = %c0 to %c4 step %c1 iter_args(%y = %init) -> tensor<4xf32> {
    %entry = tensor.extract %doubled[%i] : tensor<4xi64>
    %from = arith.index_cast %entry : i64 to index
    %v = tensor.extract %x[%from] : tensor<30xf32>
    %next = tensor.insert %v into %y[%i] : tensor<4xf32>
    scf.yield %next : tensor<4xf32>
  }
  return %r : tensor<4xf32>
}

// CHECK-LABEL: func @gathers_by_data
// CHECK:         linalg.generic {{.*}} ins(%arg1 : tensor<4xi64>) outs(%{{.*}} : tensor<4x3xf32>)
// CHECK:           tensor.extract %arg0
func.func @gathers_by_data(%x: tensor<30x3xf32>, %p: tensor<4xi64>) -> tensor<4x3xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %init = tensor.empty() : tensor<4x3xf32>
  %r = scf.for %i = %c0 to %c4 step %c1 iter_args(%y = %init) -> tensor<4x3xf32> {
    %entry = tensor.extract %p[%i] : tensor<4xi64>
    %from = arith.index_cast %entry : i64 to index
    %row = tensor.extract_slice %x[%from, 0] [1, 3] [1, 1] : tensor<30x3xf32> to tensor<3xf32>
    %next = tensor.insert_slice %row into %y[%i, 0] [1, 3] [1, 1] : tensor<3xf32> into tensor<4x3xf32>
    scf.yield %next : tensor<4x3xf32>
  }
  return %r : tensor<4x3xf32>
}

// CHECK-LABEL: func @uses_trip_as_data
// CHECK:         linalg.index 0
// CHECK:         arith.sitofp
func.func @uses_trip_as_data(%n: index) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %init = tensor.empty(%n) : tensor<?xf32>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%y = %init) -> tensor<?xf32> {
    %integer = arith.index_cast %i : index to i64
    %v = arith.sitofp %integer : i64 to f32
    %next = tensor.insert %v into %y[%i] : tensor<?xf32>
    scf.yield %next : tensor<?xf32>
  }
  return %r : tensor<?xf32>
}

// CHECK-LABEL: func @maps_initial_value
// CHECK:         %[[Y:.*]] = linalg.generic {{.*}} ins(%arg0 : tensor<?xf32>)
// CHECK:           math.exp
// CHECK:         return %[[Y]]
func.func @maps_initial_value(%init: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %init, %c0 : tensor<?xf32>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%y = %init) -> tensor<?xf32> {
    %v = tensor.extract %y[%i] : tensor<?xf32>
    %e = math.exp %v : f32
    %next = tensor.insert %e into %y[%i] : tensor<?xf32>
    scf.yield %next : tensor<?xf32>
  }
  return %r : tensor<?xf32>
}

// CHECK-LABEL: func @multiplies_pairs
// CHECK:         %[[Y:.*]] = linalg.batch_matmul ins(%arg0, %arg1 :
// CHECK-NEXT:    return %[[Y]]
func.func @multiplies_pairs(%a: tensor<6x2x3xf32>, %b: tensor<6x3x4xf32>) -> tensor<6x2x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  %zeros = arith.constant dense<0.0> : tensor<2x4xf32>
  %init = tensor.empty() : tensor<6x2x4xf32>
  %r = scf.for %i = %c0 to %c6 step %c1 iter_args(%y = %init) -> tensor<6x2x4xf32> {
    %ai = tensor.extract_slice %a[%i, 0, 0] [1, 2, 3] [1, 1, 1] : tensor<6x2x3xf32> to tensor<2x3xf32>
    %bi = tensor.extract_slice %b[%i, 0, 0] [1, 3, 4] [1, 1, 1] : tensor<6x3x4xf32> to tensor<3x4xf32>
    %v = linalg.matmul ins(%ai, %bi : tensor<2x3xf32>, tensor<3x4xf32>) outs(%zeros : tensor<2x4xf32>) -> tensor<2x4xf32>
    %next = tensor.insert_slice %v into %y[%i, 0, 0] [1, 2, 4] [1, 1, 1] : tensor<2x4xf32> into tensor<6x2x4xf32>
    scf.yield %next : tensor<6x2x4xf32>
  }
  return %r : tensor<6x2x4xf32>
}

// CHECK-LABEL: func @merges_nest_around_convolution
// CHECK:         linalg.conv_1d_nwc_wcf {{.*}}ins(%{{.*}}, %arg1 : tensor<6x9x2xf32>, tensor<3x2x4xf32>)
// CHECK-NOT:     linalg.conv
// CHECK:         linalg.transpose {{.*}} permutation = [1, 0, 2, 3]
// CHECK-NOT:     tensor.insert_slice
func.func @merges_nest_around_convolution(%x: tensor<2x3x1x9x2xf32>, %w: tensor<3x2x4xf32>) -> tensor<3x2x1x7x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %zeros = arith.constant dense<0.0> : tensor<1x7x4xf32>
  %init = tensor.empty() : tensor<3x2x1x7x4xf32>
  %r = scf.for %p = %c0 to %c2 step %c1 iter_args(%outer = %init) -> tensor<3x2x1x7x4xf32> {
    %inner = scf.for %q = %c0 to %c3 step %c1 iter_args(%y = %outer) -> tensor<3x2x1x7x4xf32> {
      %image = tensor.extract_slice %x[%p, %q, 0, 0, 0] [1, 1, 1, 9, 2] [1, 1, 1, 1, 1] : tensor<2x3x1x9x2xf32> to tensor<1x9x2xf32>
      %v = linalg.conv_1d_nwc_wcf ins(%image, %w : tensor<1x9x2xf32>, tensor<3x2x4xf32>) outs(%zeros : tensor<1x7x4xf32>) -> tensor<1x7x4xf32>
      %next = tensor.insert_slice %v into %y[%q, %p, 0, 0, 0] [1, 1, 1, 7, 4] [1, 1, 1, 1, 1] : tensor<1x7x4xf32> into tensor<3x2x1x7x4xf32>
      scf.yield %next : tensor<3x2x1x7x4xf32>
    }
    scf.yield %inner : tensor<3x2x1x7x4xf32>
  }
  return %r : tensor<3x2x1x7x4xf32>
}

// CHECK-LABEL: func @shifts_slices
// CHECK-DAG:     tensor.extract_slice %arg0[0] [8] [1]
// CHECK-DAG:     tensor.extract_slice %arg0[2] [8] [1]
// CHECK:         arith.addf
func.func @shifts_slices(%x: tensor<10xf32>) -> tensor<8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c8 = arith.constant 8 : index
  %init = tensor.empty() : tensor<8xf32>
  %r = scf.for %i = %c0 to %c8 step %c1 iter_args(%y = %init) -> tensor<8xf32> {
    %ahead = arith.addi %i, %c2 : index
    %a = tensor.extract %x[%i] : tensor<10xf32>
    %b = tensor.extract %x[%ahead] : tensor<10xf32>
    %v = arith.addf %a, %b : f32
    %next = tensor.insert %v into %y[%i] : tensor<8xf32>
    scf.yield %next : tensor<8xf32>
  }
  return %r : tensor<8xf32>
}

// CHECK-LABEL: func @reshapes_disjoint_windows
// CHECK-NEXT:    %[[Y:.*]] = tensor.expand_shape %arg0 {{.*}} into tensor<5x2xf32>
// CHECK-NEXT:    return %[[Y]]
func.func @reshapes_disjoint_windows(%x: tensor<10xf32>) -> tensor<5x2xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %init = tensor.empty() : tensor<5x2xf32>
  %r = scf.for %i = %c0 to %c5 step %c1 iter_args(%y = %init) -> tensor<5x2xf32> {
    %from = arith.addi %i, %i : index
    %pair = tensor.extract_slice %x[%from] [2] [1] : tensor<10xf32> to tensor<2xf32>
    %next = tensor.insert_slice %pair into %y[%i, 0] [1, 2] [1, 1] : tensor<2xf32> into tensor<5x2xf32>
    scf.yield %next : tensor<5x2xf32>
  }
  return %r : tensor<5x2xf32>
}

// CHECK-LABEL: func @interleaves_writes
// CHECK:         %[[EVEN:.*]] = tensor.insert_slice %arg0 into %arg2[0] [5] [2]
// CHECK-NEXT:    tensor.insert_slice %arg1 into %[[EVEN]][1] [5] [2]
func.func @interleaves_writes(%a: tensor<5xf32>, %b: tensor<5xf32>, %init: tensor<10xf32>) -> tensor<10xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %r = scf.for %i = %c0 to %c5 step %c1 iter_args(%y = %init) -> tensor<10xf32> {
    %even = arith.addi %i, %i : index
    %odd = arith.addi %even, %c1 : index
    %u = tensor.extract %a[%i] : tensor<5xf32>
    %v = tensor.extract %b[%i] : tensor<5xf32>
    %half = tensor.insert %u into %y[%even] : tensor<10xf32>
    %next = tensor.insert %v into %half[%odd] : tensor<10xf32>
    scf.yield %next : tensor<10xf32>
  }
  return %r : tensor<10xf32>
}

// The last index is 3 * (n - 1) for n trips, and none is checked when there are no trips.
// CHECK-LABEL: func @checks_first_and_last_index
// CHECK:         arith.ori
// CHECK:         tensorc.check value %{{.*}}, "index {0} is out of range"
// CHECK-NOT:     linalg.generic
// CHECK:         tensor.extract_slice %arg0[0] [%{{.*}}] [3]
func.func @checks_first_and_last_index(%x: tensor<20xf32>, %init: tensor<?xf32>, %n: index) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c20 = arith.constant 20 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%y = %init) -> tensor<?xf32> {
    %from = arith.muli %i, %c3 : index
    %fits = arith.cmpi slt, %from, %c20 : index
    tensorc.check value %fits, "index {0} is out of range" (%from : index)
    %v = tensor.extract %x[%from] : tensor<20xf32>
    %next = tensor.insert %v into %y[%i] : tensor<?xf32>
    scf.yield %next : tensor<?xf32>
  }
  return %r : tensor<?xf32>
}

// x[i - 2] wraps on the first two trips, so it is no slice.
// CHECK-LABEL: func @gathers_index_that_changes_sign
// CHECK-NOT:     tensor.extract_slice
// CHECK:         arith.select
// CHECK:         tensor.extract %arg0
func.func @gathers_index_that_changes_sign(%x: tensor<6xf32>) -> tensor<6xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c6 = arith.constant 6 : index
  %init = tensor.empty() : tensor<6xf32>
  %r = scf.for %i = %c0 to %c6 step %c1 iter_args(%y = %init) -> tensor<6xf32> {
    %index = arith.subi %i, %c2 : index
    %negative = arith.cmpi slt, %index, %c0 : index
    %wrapped = arith.addi %index, %c6 : index
    %from = arith.select %negative, %wrapped, %index : index
    %v = tensor.extract %x[%from] : tensor<6xf32>
    %next = tensor.insert %v into %y[%i] : tensor<6xf32>
    scf.yield %next : tensor<6xf32>
  }
  return %r : tensor<6xf32>
}
