// RUN: tensorc-opt %s --tensorc-convert-to-llvm | FileCheck %s

// CHECK-LABEL: llvm.func internal @returns_from_a_loop
// CHECK:         llvm.alloca
// CHECK:       ^bb1
// CHECK:         llvm.cond_br %arg1, ^{{.*}}, ^[[FAILURE:bb[0-9]+]]
// CHECK:       ^[[FAILURE]]:
// CHECK-NEXT:    %[[STATUS:.*]] = llvm.mlir.constant(1 : i32)
// CHECK-NEXT:    llvm.return %[[STATUS]]
func.func private @returns_from_a_loop(%n: index, %ok: i1) -> i32 {
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i64
  scf.for %i = %c1 to %n step %c1 {
    %slot = llvm.alloca %one x i64 : (i64) -> !llvm.ptr
    tensorc.return_unless %ok
  }
  %success = arith.constant 0 : i32
  return %success : i32
}

// CHECK-LABEL: llvm.func @compares_narrow_lanes
// CHECK:         llvm.icmp "s{{[lg]}}t" {{.*}} : vector<8xi32>
func.func @compares_narrow_lanes(%n: index) -> vector<8xi1> {
  %mask = vector.create_mask %n : vector<8xi1>
  return %mask : vector<8xi1>
}
