// RUN: tensorc-opt %s --tensorc-plan-memory | FileCheck %s

// The third temporary takes the place of the first.
// CHECK-NOT: memref.alloc
// CHECK:     %[[ARENA:.*]] = tensorc.arena
// CHECK:     memref.view %[[ARENA]][%[[FIRST:.*]]][
// CHECK-NOT: memref.view %[[ARENA]][%[[FIRST]]][
// CHECK:     ins(%view :
// CHECK:     memref.view %[[ARENA]][%[[FIRST]]][
!m = memref<?xf32>
module attributes {tensorc.signature = {inputs = [{axes = ["n"], name = "x", type = f32}],
                                        outputs = [{axes = ["n"], name = "y", type = f32}]}} {
  func.func private @kernel(memref<?xf32>, memref<?xf32>)
  func.func @main(%x: !m) {
    %c0 = arith.constant 0 : index
    %n = memref.dim %x, %c0 : !m
    %a = memref.alloc(%n) : !m
    tensorc.launch @kernel() ins(%x : !m) outs(%a : !m)
    %b = memref.alloc(%n) : !m
    tensorc.launch @kernel() ins(%a : !m) outs(%b : !m)
    %c = memref.alloc(%n) : !m
    tensorc.launch @kernel() ins(%b : !m) outs(%c : !m)
    %y = tensorc.output 0 [%n] : !m
    tensorc.launch @kernel() ins(%c : !m) outs(%y : !m)
    return
  }
}
