// The op that the `batch` stage removes.

include "compiler/Dialect/Base.td"

def Tensorc_BatchOp : Tensorc_Op<"batch", [DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Maps a function over an axis";
  let description = [{
    Calls `callee` once for each example and stacks the results. `in_axes` gives, for each
    operand, the axis that holds its examples, or -1 when all examples share it. `out_axes` gives
    the axis along which each result is stacked. At least one operand must hold examples, and all
    that do must hold equally many. The callee may itself contain a `tensorc.batch`.

    ```mlir
    %y = tensorc.batch @layer(%x, %w) in_axes [1, -1] out_axes [0]
           : (tensor<4x?xf32>, tensor<4x8xf32>) -> tensor<?x8xf32>
    ```
  }];
  let arguments = (ins FlatSymbolRefAttr:$callee, Variadic<AnyRankedTensor>:$inputs,
                       DenseI64ArrayAttr:$in_axes, DenseI64ArrayAttr:$out_axes);
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let assemblyFormat = [{
    $callee `(` $inputs `)` `in_axes` $in_axes `out_axes` $out_axes attr-dict
    `:` functional-type($inputs, $results)
  }];
  let extraClassDeclaration = [{
    /// The entry of `in_axes` for an operand that every example shares.
    static constexpr int64_t shared = -1;
  }];
  let hasVerifier = 1;
}
