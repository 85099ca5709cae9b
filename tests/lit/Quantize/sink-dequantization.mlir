// RUN: tensorc-opt %s --tensorc-sink-dequantization | FileCheck %s

#whole = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
#scaled = {indexing_maps = [#whole, #row, #whole], iterator_types = ["parallel", "parallel"]}

// CHECK-DAG:   #[[COLUMN:.*]] = affine_map<(d0, d1) -> (d1)>
// CHECK-LABEL: func @scale_follows_its_axis
// CHECK:         %[[MOVED:.*]] = linalg.transpose ins(%{{.*}} : tensor<2x6xi8>)
// CHECK:         linalg.generic {indexing_maps = [#{{.*}}, #[[COLUMN]], #{{.*}} ins(%[[MOVED]], %{{.*}} : tensor<6x2xi8>, tensor<2xf32>)
func.func @scale_follows_its_axis(%q: tensor<2x6xi8>, %s: tensor<2xf32>, %e: tensor<2x6xf32>, %t: tensor<6x2xf32>) -> tensor<6x2xf32> {
  %x = linalg.generic #scaled ins(%q, %s : tensor<2x6xi8>, tensor<2xf32>) outs(%e : tensor<2x6xf32>) {
  ^bb0(%byte: i8, %scale: f32, %old: f32):
    %steps = arith.sitofp %byte : i8 to f32
    %real = arith.mulf %steps, %scale : f32
    linalg.yield %real : f32
  } -> tensor<2x6xf32>
  %y = linalg.transpose ins(%x : tensor<2x6xf32>) outs(%t : tensor<6x2xf32>) permutation = [1, 0]
  return %y : tensor<6x2xf32>
}

// CHECK-LABEL: func @stays_where_its_axis_is_merged
// CHECK:         tensor.collapse_shape {{.*}} into tensor<12xf32>
func.func @stays_where_its_axis_is_merged(%q: tensor<2x6xi8>, %s: tensor<2xf32>, %e: tensor<2x6xf32>) -> tensor<12xf32> {
  %x = linalg.generic #scaled ins(%q, %s : tensor<2x6xi8>, tensor<2xf32>) outs(%e : tensor<2x6xf32>) {
  ^bb0(%byte: i8, %scale: f32, %old: f32):
    %steps = arith.sitofp %byte : i8 to f32
    %real = arith.mulf %steps, %scale : f32
    linalg.yield %real : f32
  } -> tensor<2x6xf32>
  %y = tensor.collapse_shape %x [[0, 1]] : tensor<2x6xf32> into tensor<12xf32>
  return %y : tensor<12xf32>
}

// CHECK-LABEL: func @table_stays_in_bytes
// CHECK-NOT:     linalg.generic
// CHECK:         tensor.extract {{.*}} : tensor<2x2xi8>
// CHECK:         arith.sitofp
func.func @table_stays_in_bytes(%i: index, %j: index) -> f32 {
  %q = arith.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi8>
  %s = arith.constant dense<[0.5, 2.0]> : tensor<2xf32>
  %e = tensor.empty() : tensor<2x2xf32>
  %x = linalg.generic #scaled ins(%q, %s : tensor<2x2xi8>, tensor<2xf32>) outs(%e : tensor<2x2xf32>) {
  ^bb0(%byte: i8, %scale: f32, %old: f32):
    %steps = arith.sitofp %byte : i8 to f32
    %real = arith.mulf %steps, %scale : f32
    linalg.yield %real : f32
  } -> tensor<2x2xf32>
  %y = tensor.extract %x[%i, %j] : tensor<2x2xf32>
  return %y : f32
}
