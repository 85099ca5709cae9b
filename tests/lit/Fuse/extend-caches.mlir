// RUN: tensorc-opt %s --split-input-file --tensorc-extend-caches | FileCheck %s

// CHECK:       extended = array<i64: 0>
// CHECK-LABEL: func @appends_in_place
// CHECK:         %[[PAST:.*]] = tensor.dim %arg0
// CHECK:         %[[TOTAL:.*]] = arith.addi %[[PAST]]
// CHECK:         %[[ROOM:.*]] = tensorc.extend 0 into 1 axis 1 keep %[[PAST]] [%{{.*}}, %[[TOTAL]], %{{.*}}]
// CHECK:         %[[FULL:.*]] = tensor.insert_slice %arg1 into %[[ROOM]][0, %[[PAST]], 0]
// CHECK:         %[[USED:.*]] = tensor.extract_slice %[[FULL]][0, 0, 0] [4, %[[TOTAL]], 64]
// CHECK:         %[[Y:.*]] = math.exp %[[USED]]
// CHECK:         return %[[Y]], %[[FULL]]
!cache = tensor<4x?x64xf32>
func.func @appends_in_place(%past: !cache, %new: tensor<4x1x64xf32>) -> (!cache, !cache) {
  %present = tensor.concat dim(1) %past, %new : (!cache, tensor<4x1x64xf32>) -> !cache
  %y = math.exp %present : !cache
  return %y, %present : !cache, !cache
}

// -----

// CHECK-LABEL: func @keeps_input_that_is_read_elsewhere
// CHECK-NOT:     tensorc.extend
!cache = tensor<4x?x64xf32>
func.func @keeps_input_that_is_read_elsewhere(%past: !cache, %new: !cache) -> (!cache, !cache) {
  %present = tensor.concat dim(1) %past, %new : (!cache, !cache) -> !cache
  %y = math.exp %past : !cache
  return %y, %present : !cache, !cache
}

// -----

// CHECK-LABEL: func @keeps_short_entries
// CHECK-NOT:     tensorc.extend
!rows = tensor<?x?xf32>
func.func @keeps_short_entries(%left: !rows, %right: !rows) -> !rows {
  %both = tensor.concat dim(1) %left, %right : (!rows, !rows) -> !rows
  return %both : !rows
}
