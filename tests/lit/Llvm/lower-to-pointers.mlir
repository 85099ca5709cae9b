// RUN: tensorc-opt %s --tensorc-lower-to-pointers | FileCheck %s --implicit-check-not=memref

// CHECK: llvm.mlir.global private constant @flags(dense<[1, 0]> : tensor<2xi8>)
memref.global "private" constant @flags : memref<1x2xi1> = dense<[[true, false]]>

// CHECK-LABEL: func private @serial(%{{.*}}: index, %{{.*}}: !llvm.ptr) attributes {no_inline}
// CHECK:         llvm.getelementptr inbounds
// CHECK:         llvm.load {{.*}} {alignment = 4 : i64} : !llvm.ptr -> vector<8xf32>
func.func private @serial(%i: index, %x: memref<?xf32>) {
  %v = vector.load %x[%i] : memref<?xf32>, vector<8xf32>
  vector.store %v, %x[%i] : memref<?xf32>, vector<8xf32>
  return
}

// CHECK-LABEL: func private @with_scratch(%{{.*}}: !llvm.ptr, %{{.*}}: index, %{{.*}}: !llvm.ptr) -> i32
// CHECK:         call @tensorc_rt_mark
// CHECK:         call @tensorc_rt_acquire
// CHECK:         tensorc.return_unless
// CHECK:         scf.for
// CHECK:         call @tensorc_rt_sweep
func.func private @with_scratch(%n: index, %x: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %t = memref.alloc(%n) : memref<?xf32>
    func.call @serial(%i, %t) : (index, memref<?xf32>) -> ()
  }
  return
}

// CHECK-LABEL: func @run
// CHECK:         scf.if
// CHECK:           call @tensorc_rt_fail
// CHECK:           tensorc.return_unless %false
// CHECK:         %[[Y:.*]] = call @tensorc_rt_output
// CHECK:         call @serial(%{{.*}}, %[[Y]])
// CHECK-NEXT:    call @with_scratch(%arg0,
// CHECK:         tensorc.return_unless
func.func @run(%call: !llvm.ptr, %n: index, %ok: i1) {
  tensorc.check value %ok, "n is {0}" (%n : index)
  %y = tensorc.output 0 [%n] : memref<?xf32>
  tensorc.launch @serial(%n : index) outs(%y : memref<?xf32>)
  tensorc.launch @with_scratch(%n : index) outs(%y : memref<?xf32>)
  return
}
