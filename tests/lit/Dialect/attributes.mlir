// RUN: tensorc-opt %s --split-input-file --verify-diagnostics | tensorc-opt --split-input-file | FileCheck %s

// CHECK: #tensorc.target<cpu = "znver3", strict_math = true, l2_bytes = 1048576>
module attributes {tensorc.target = #tensorc.target<strict_math = true, cpu = "znver3", l2_bytes = 1048576>} {
  // CHECK: #tensorc.schedule<windows [<axis = 3, least = 64, most = 64, step = 64>, <axis = 1>], elements = 8192>
  func.func private @f() attributes {
    tensorc.schedule = #tensorc.schedule<windows [<axis = 3, least = 64, most = 64, step = 64>, <axis = 1>], elements = 8192>}
}

// -----

// expected-error @below {{unknown attribute "tensorc.traget"}}
module attributes {tensorc.traget = #tensorc.target<cpu = "znver3">} {}

// -----

// expected-error @below {{cannot have "tensorc.target"}}
module attributes {tensorc.target = {cpu = "znver3"}} {}

// -----

// expected-error @below {{cannot have "tensorc.epilogue"}}
func.func private @f() attributes {tensorc.epilogue}

// -----

// expected-error @below {{takes no value, and marks a kernel's argument}}
func.func private @f(tensor<4xf32> {tensorc.constant = 32})

// -----

// expected-error @below {{there is no micro-kernel 'avx-f31'}}
func.func private @f() attributes {tensorc.gemm = #tensorc.gemm<micro_kernel = "avx-f31">}

// -----

// expected-error @below {{axis 0 is cut twice}}
func.func private @f() attributes {tensorc.schedule = #tensorc.schedule<gemm [<axis = 0>], elements = 8, parallel_axis = 0>}

// -----

// expected-error @below {{a size must lie between 1 and}}
func.func private @f() attributes {tensorc.schedule = #tensorc.schedule<rows, elements = 0>}

// -----

// The last row of this layout would lie past the end of its source.
func.func @packing_stays_inside_its_source() -> tensor<1x5x16xf32> {
  // expected-error @+1 {{the layout does not make 'tensor<1x5x16xf32>' of 'tensor<4x16xf32>'}}
  %w = arith.constant #tensorc.packed<dense<1.0> : tensor<4x16xf32>, [0, 16, 1, 0, 0, 16, 1, 0, 1, 0, 0, 5, 16]> : tensor<1x5x16xf32>
  return %w : tensor<1x5x16xf32>
}
