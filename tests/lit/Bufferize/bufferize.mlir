// RUN: tensorc-opt %s --tensorc-stage-bufferize --split-input-file | tensorc-opt --split-input-file | FileCheck %s

// A chain needs two slots, however long it is, and its end goes to the caller through a reshape.
// CHECK-LABEL: func private @chain
// CHECK:         %[[ARENA:.*]] = tensorc.arena
// CHECK-NEXT:    %[[A:.*]] = memref.view %[[ARENA]][%[[FIRST:.*]]][
// CHECK-NEXT:    outs(%[[A]]
// CHECK-NEXT:    %[[B:.*]] = memref.view %[[ARENA]]
// CHECK-NEXT:    ins(%[[A]] {{.*}} outs(%[[B]]
// CHECK-NEXT:    %[[C:.*]] = memref.view %[[ARENA]][%[[FIRST]]][
// CHECK-NEXT:    ins(%[[B]] {{.*}} outs(%[[C]]
// CHECK-NEXT:    %[[Y:.*]] = tensorc.output 0
// CHECK-NEXT:    %[[VIEW:.*]] = memref.reinterpret_cast %[[Y]]
// CHECK-NEXT:    ins(%[[C]] {{.*}} outs(%[[VIEW]]
// CHECK-NEXT:    return
!t = tensor<?x4xf32>
func.func private @chain(memref<?xf32>, memref<?xf32>)
func.func @main(%x: !t) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : !t
  %e = tensor.empty(%n) : !t
  %a = tensorc.launch @chain() ins(%x : !t) outs(%e : !t) -> !t
  %b = tensorc.launch @chain() ins(%a : !t) outs(%e : !t) -> !t
  %c = tensorc.launch @chain() ins(%b : !t) outs(%e : !t) -> !t
  %d = tensorc.launch @chain() ins(%c : !t) outs(%e : !t) -> !t
  %y = tensor.collapse_shape %d [[0, 1]] : !t into tensor<?xf32>
  return %y : tensor<?xf32>
}

// -----

// An input is never written, and a result that is an input or a repeat is copied.
// CHECK-LABEL: func private @update
// CHECK:       func @main(%[[X:.*]]: memref<4xf32>)
// CHECK:         %[[Y:.*]] = tensorc.output 0
// CHECK-NEXT:    memref.copy %[[X]], %[[Y]]
// CHECK-NEXT:    outs(%[[Y]] : memref<4xf32>) keeps [0]
// CHECK:         memref.copy %[[Y]],
// CHECK:         memref.copy %[[X]],
!t = tensor<4xf32>
func.func private @update(memref<?xf32>)
func.func @main(%x: !t) -> (!t, !t, !t) {
  %y = tensorc.launch @update() outs(%x : !t) keeps [0] -> !t
  return %y, %y, %x : !t, !t, !t
}

// -----

// CHECK-LABEL: func private @checked
// CHECK:         tensorc.check shape {{.*}} "too long"
// CHECK-NOT:     tensorc.check shape
// CHECK:         tensorc.launch
// CHECK-NOT:     tensorc.check shape
// CHECK:         scf.if
// CHECK-NEXT:      arith.divsi
// CHECK-NEXT:      arith.cmpi
// CHECK-NEXT:      tensorc.check shape {{.*}} "only in the branch"
!t = tensor<?xf32>
func.func private @checked(memref<?xf32>, memref<?xf32>)
func.func @main(%x: !t, %flag: tensor<i1>) -> !t {
  %c0 = arith.constant 0 : index
  %c9 = arith.constant 9 : index
  %n = tensor.dim %x, %c0 : !t
  %e = tensor.empty(%n) : !t
  %y = tensorc.launch @checked() ins(%x : !t) outs(%e : !t) -> !t
  %m = tensor.dim %y, %c0 : !t
  %fits = arith.cmpi slt, %m, %c9 : index
  tensorc.check shape %fits, "too long"
  %again = arith.cmpi slt, %n, %c9 : index
  tensorc.check shape %again, "too long again"
  %taken = tensor.extract %flag[] : tensor<i1>
  scf.if %taken {
    %q = arith.divsi %c9, %n : index
    %some = arith.cmpi ne, %q, %c0 : index
    tensorc.check shape %some, "only in the branch"
  }
  return %y : !t
}

// -----

// The carry keeps its size, so a temporary of that size is planned. The carry itself is pooled.
// CHECK-LABEL: func private @step
// CHECK:         %[[ARENA:.*]] = tensorc.arena
// CHECK:         %[[MARK:.*]] = tensorc.mark
// CHECK-NEXT:    scf.for
// CHECK-NEXT:      memref.view %[[ARENA]]
// CHECK:           %[[BLOCK:.*]] = tensorc.acquire
// CHECK-NEXT:      %[[NEXT:.*]] = memref.view %[[BLOCK]]
// CHECK:           tensorc.sweep %[[MARK]] keep %[[NEXT]]
// CHECK-NEXT:      scf.yield %[[NEXT]]
!t = tensor<?xf32>
func.func private @step(memref<?xf32>, memref<?xf32>)
func.func @main(%x: !t) -> !t {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %y = scf.for %i = %c0 to %c9 step %c1 iter_args(%h = %x) -> !t {
    %n = tensor.dim %h, %c0 : !t
    %e = tensor.empty(%n) : !t
    %a = tensorc.launch @step() ins(%h : !t) outs(%e : !t) -> !t
    %b = tensorc.launch @step() ins(%a : !t) outs(%e : !t) -> !t
    scf.yield %b : !t
  }
  return %y : !t
}

// -----

// CHECK-LABEL: func private @sized_by_data
// CHECK:         %[[BLOCK:.*]] = tensorc.acquire
// CHECK-COUNT-2: tensorc.launch
// CHECK-NEXT:    tensorc.release %[[BLOCK]]
!t = tensor<?xf32>
func.func private @sized_by_data(memref<?xf32>)
func.func private @sum(memref<?xf32>, memref<?xf32>)
func.func @main(%count: tensor<i64>) -> tensor<f32> {
  %value = tensor.extract %count[] : tensor<i64>
  %n = arith.index_cast %value : i64 to index
  %e = tensor.empty(%n) : !t
  %a = tensorc.launch @sized_by_data() outs(%e : !t) -> !t
  %s = tensor.empty() : tensor<f32>
  %y = tensorc.launch @sum() ins(%a : !t) outs(%s : tensor<f32>) -> tensor<f32>
  return %y : tensor<f32>
}

// -----

// The temporaries of one size from data share two slots. The one that lasts until the next size has
// a block of its own.
// CHECK-LABEL: func private @phases
// CHECK:         %[[PHASE:.*]] = tensorc.acquire
// CHECK:         memref.view %[[PHASE]][%[[FIRST:.*]]][
// CHECK:         memref.view %[[PHASE]]
// CHECK:         memref.view %[[PHASE]][%[[FIRST]]][
// CHECK:         %[[SURVIVOR:.*]] = tensorc.acquire
// CHECK:         tensorc.release %[[PHASE]]
// CHECK:         tensorc.acquire
// CHECK:         tensorc.release %[[SURVIVOR]]
!t = tensor<?xf32>
func.func private @phases(memref<?xf32>)
func.func private @step(memref<?xf32>, memref<?xf32>)
func.func private @count(memref<?xf32>, memref<?xi64>)
func.func @main(%count: tensor<i64>) -> tensor<i64> {
  %value = tensor.extract %count[] : tensor<i64>
  %n = arith.index_cast %value : i64 to index
  %e = tensor.empty(%n) : !t
  %a = tensorc.launch @phases() outs(%e : !t) -> !t
  %b = tensorc.launch @step() ins(%a : !t) outs(%e : !t) -> !t
  %c = tensorc.launch @step() ins(%b : !t) outs(%e : !t) -> !t
  %d = tensorc.launch @step() ins(%c : !t) outs(%e : !t) -> !t
  %s = tensor.empty() : tensor<i64>
  %found = tensorc.launch @count() ins(%d : !t) outs(%s : tensor<i64>) -> tensor<i64>
  %other = tensor.extract %found[] : tensor<i64>
  %m = arith.index_cast %other : i64 to index
  %f = tensor.empty(%m) : !t
  %g = tensorc.launch @step() ins(%d : !t) outs(%f : !t) -> !t
  %y = tensorc.launch @count() ins(%g : !t) outs(%s : tensor<i64>) -> tensor<i64>
  return %y : tensor<i64>
}

// -----

// CHECK-LABEL: func private @arm
// CHECK:         scf.if
// CHECK-NEXT:      %[[Y:.*]] = tensorc.output 0
// CHECK-NEXT:      outs(%[[Y]]
// CHECK-NEXT:    else
// CHECK-NEXT:      tensorc.output 0
// CHECK-NEXT:      memref.copy
!t = tensor<4xf32>
func.func private @arm(memref<?xf32>)
func.func @main(%x: !t, %flag: tensor<i1>) -> !t {
  %taken = tensor.extract %flag[] : tensor<i1>
  %y = scf.if %taken -> !t {
    %e = tensor.empty() : !t
    %a = tensorc.launch @arm() outs(%e : !t) -> !t
    scf.yield %a : !t
  } else {
    scf.yield %x : !t
  }
  return %y : !t
}
