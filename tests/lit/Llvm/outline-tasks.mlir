// RUN: tensorc-opt %s --tensorc-outline-tasks --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func private @kernel_task(
// CHECK-SAME:      %[[CLOSURE:.*]]: !llvm.ptr, %{{.*}}: i64, %[[SCRATCH:.*]]: !llvm.ptr)
// CHECK:         llvm.getelementptr inbounds %[[CLOSURE]][0, 0] {{.*}} !llvm.struct<(i64, ptr)>
// CHECK:         arith.constant 1.0
// CHECK-COUNT-2: llvm.getelementptr inbounds %[[SCRATCH]]
// CHECK-LABEL: func private @kernel(
// CHECK-NOT:     scf.forall
// CHECK:         call @tensorc_rt_parallel_for
// CHECK:         tensorc.return_unless
func.func private @kernel(%call: !llvm.ptr, %n: index, %bytes: i64, %y: !llvm.ptr) {
  %one = arith.constant 1.0 : f32
  scf.forall (%i) in (%n) {
    %a = llvm.alloca %bytes x i8 : (i64) -> !llvm.ptr
    %b = llvm.alloca %bytes x i8 : (i64) -> !llvm.ptr
    llvm.store %one, %a : f32, !llvm.ptr
    llvm.store %y, %b : !llvm.ptr, !llvm.ptr
  }
  return
}

// -----

func.func private @uneven(%call: !llvm.ptr, %n: index) {
  scf.forall (%i) in (%n) {
    %bytes = arith.index_cast %i : index to i64
    // expected-error @below {{must be the same for every task}}
    %a = llvm.alloca %bytes x i8 : (i64) -> !llvm.ptr
  }
  return
}
