// RUN: tensorc-opt %s --tensorc-stage-raise | FileCheck %s --implicit-check-not=scf.

// CHECK-LABEL: func @maps_unrolled_rows
// CHECK:         linalg.matmul ins(%arg0, %arg1 : tensor<3x4xf32>, tensor<4x2xf32>)
// CHECK-NOT:     linalg.matmul
// CHECK-NOT:     tensor.concat
func.func @maps_unrolled_rows(%x: tensor<3x4xf32>, %w: tensor<4x2xf32>) -> tensor<3x2xf32> {
  %zeros = arith.constant dense<0.0> : tensor<1x2xf32>
  %x0 = tensor.extract_slice %x[0, 0] [1, 4] [1, 1] : tensor<3x4xf32> to tensor<1x4xf32>
  %y0 = linalg.matmul ins(%x0, %w : tensor<1x4xf32>, tensor<4x2xf32>) outs(%zeros : tensor<1x2xf32>) -> tensor<1x2xf32>
  %x1 = tensor.extract_slice %x[1, 0] [1, 4] [1, 1] : tensor<3x4xf32> to tensor<1x4xf32>
  %y1 = linalg.matmul ins(%x1, %w : tensor<1x4xf32>, tensor<4x2xf32>) outs(%zeros : tensor<1x2xf32>) -> tensor<1x2xf32>
  %x2 = tensor.extract_slice %x[2, 0] [1, 4] [1, 1] : tensor<3x4xf32> to tensor<1x4xf32>
  %y2 = linalg.matmul ins(%x2, %w : tensor<1x4xf32>, tensor<4x2xf32>) outs(%zeros : tensor<1x2xf32>) -> tensor<1x2xf32>
  %y = tensor.concat dim(0) %y0, %y1, %y2 : (tensor<1x2xf32>, tensor<1x2xf32>, tensor<1x2xf32>) -> tensor<3x2xf32>
  return %y : tensor<3x2xf32>
}

// CHECK-LABEL: func @keeps_other_concatenations
// CHECK-COUNT-3: tensor.concat
func.func @keeps_other_concatenations(%x: tensor<4xf32>) -> (tensor<2xf32>, tensor<3xf32>, tensor<2xf32>, tensor<1xf32>) {
  %e = tensor.empty() : tensor<1xf32>
  %x0 = tensor.extract_slice %x[0] [1] [1] : tensor<4xf32> to tensor<1xf32>
  %x1 = tensor.extract_slice %x[1] [1] [1] : tensor<4xf32> to tensor<1xf32>
  %x3 = tensor.extract_slice %x[3] [1] [1] : tensor<4xf32> to tensor<1xf32>

  %cos = linalg.map { math.cos } ins(%x0 : tensor<1xf32>) outs(%e : tensor<1xf32>)
  %sin = linalg.map { math.sin } ins(%x1 : tensor<1xf32>) outs(%e : tensor<1xf32>)
  %unlike = tensor.concat dim(0) %cos, %sin : (tensor<1xf32>, tensor<1xf32>) -> tensor<2xf32>

  %exp0 = linalg.exp ins(%x0 : tensor<1xf32>) outs(%e : tensor<1xf32>) -> tensor<1xf32>
  %exp1 = linalg.exp ins(%x1 : tensor<1xf32>) outs(%e : tensor<1xf32>) -> tensor<1xf32>
  %exp3 = linalg.exp ins(%x3 : tensor<1xf32>) outs(%e : tensor<1xf32>) -> tensor<1xf32>
  %uneven = tensor.concat dim(0) %exp0, %exp1, %exp3 : (tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<3xf32>

  %log0 = linalg.log ins(%x0 : tensor<1xf32>) outs(%e : tensor<1xf32>) -> tensor<1xf32>
  %log1 = linalg.log ins(%x1 : tensor<1xf32>) outs(%e : tensor<1xf32>) -> tensor<1xf32>
  %usedElsewhere = tensor.concat dim(0) %log0, %log1 : (tensor<1xf32>, tensor<1xf32>) -> tensor<2xf32>
  return %unlike, %uneven, %usedElsewhere, %log1 : tensor<2xf32>, tensor<3xf32>, tensor<2xf32>, tensor<1xf32>
}
