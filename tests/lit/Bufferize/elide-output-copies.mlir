// RUN: tensorc-opt %s --tensorc-elide-output-copies | FileCheck %s

// CHECK-NOT: memref.alloc
// CHECK:     tensorc.output 0
// CHECK:     tensorc.launch
// CHECK-NOT: memref.copy
!m = memref<?xf32>
module attributes {tensorc.signature = {inputs = [{axes = ["n"], name = "x", type = f32}],
                                        outputs = [{axes = ["n"], name = "y", type = f32}]}} {
  func.func private @kernel(memref<?xf32>, memref<?xf32>)
  func.func @main(%x: !m) {
    %c0 = arith.constant 0 : index
    %n = memref.dim %x, %c0 : !m
    %a = memref.alloc(%n) : !m
    tensorc.launch @kernel() ins(%x : !m) outs(%a : !m)
    %y = tensorc.output 0 [%n] : !m
    memref.copy %a, %y : !m to !m
    return
  }
}
