// RUN: tensorc-opt %s --tensorc-align-gathers | FileCheck %s

#same = affine_map<(i, j) -> (i, j)>
#map = {indexing_maps = [#same, #same], iterator_types = ["parallel", "parallel"]}

// CHECK-LABEL: func @the_walked_axis_goes_last
// CHECK:         %[[TABLE:.*]] = linalg.generic {{.*}} outs(%{{.*}} : tensor<3x20xf32>)
// CHECK:         %[[WALKED:.*]] = linalg.index 1
// CHECK:         tensor.extract %[[TABLE]][%in, %[[WALKED]]]
func.func @the_walked_axis_goes_last(%x: tensor<20x3xf32>, %at: tensor<9x20xindex>) -> tensor<9x20xf32> {
  %e = tensor.empty() : tensor<20x3xf32>
  %table = linalg.generic #map ins(%x : tensor<20x3xf32>) outs(%e : tensor<20x3xf32>) {
  ^bb0(%in: f32, %out: f32):
    %power = math.exp %in : f32
    linalg.yield %power : f32
  } -> tensor<20x3xf32>
  %f = tensor.empty() : tensor<9x20xf32>
  %y = linalg.generic #map ins(%at : tensor<9x20xindex>) outs(%f : tensor<9x20xf32>) {
  ^bb0(%in: index, %out: f32):
    %j = linalg.index 1 : index
    %element = tensor.extract %table[%j, %in] : tensor<20x3xf32>
    linalg.yield %element : f32
  } -> tensor<9x20xf32>
  return %y : tensor<9x20xf32>
}
