// RUN: tensorc-opt %s --tensorc-hoist-shapes | FileCheck %s

// CHECK:     %[[N:.*]] = memref.dim %arg0
// CHECK:     arith.cmpi slt, %[[N]]
// CHECK:     tensorc.check shape
// CHECK:     tensorc.launch
// CHECK-NOT: memref.dim
// CHECK:     tensorc.output 0 [%[[N]]]
!m = memref<?xf32>
module attributes {tensorc.signature = {inputs = [{axes = ["n"], name = "x", type = f32}],
                                        outputs = [{axes = ["n"], name = "y", type = f32}]}} {
  func.func private @kernel(memref<?xf32>, memref<?xf32>)
  func.func @main(%x: !m) {
    %c0 = arith.constant 0 : index
    %n = memref.dim %x, %c0 : !m
    %a = memref.alloc(%n) : !m
    tensorc.launch @kernel() ins(%x : !m) outs(%a : !m)
    %m = memref.dim %a, %c0 : !m
    %c9 = arith.constant 9 : index
    %fits = arith.cmpi slt, %m, %c9 : index
    tensorc.check shape %fits, "too long"
    %y = tensorc.output 0 [%m] : !m
    memref.copy %a, %y : !m to !m
    return
  }
}
