// Ops that make dynamic shapes exact.

include "compiler/Dialect/Base.td"

def Tensorc_CheckOp : Tensorc_Op<"check", [MemoryEffects<[MemWrite]>]> {
  let summary = "Ends the run with a status and a message unless a condition holds";
  let description = [{
    Each `{N}` in the message stands for the Nth of `values`, printed as a signed integer, and
    `{{` for a brace. A check guards what follows it: no pass moves work that can fail above one.
    Checks stand outside kernels.

    ```mlir
    tensorc.check shape %fits, "'seq' is {0}, but the table has 512 rows" (%seq : index)
    ```
  }];
  let arguments = (ins Tensorc_Fault:$fault, I1:$condition, StrAttr:$message,
                       Variadic<AnyTypeOf<[Index, I64]>>:$values);
  let assemblyFormat = [{
    $fault $condition `,` $message (` ` `(` $values^ `:` type($values) `)`)? attr-dict
  }];
  let hasCanonicalizeMethod = 1;
}

def Tensorc_StretchOp : Tensorc_Op<"stretch", [
    Pure, AllRanksMatch<["source", "result"]>, AllElementTypesMatch<["source", "result"]>,
    DeclareOpInterfaceMethods<ReifyRankedShapedTypeOpInterface, ["reifyResultShapes"]>]> {
  let summary = "Broadcasts those dynamic axes whose size turns out to be 1 at run time";
  let description = [{
    The result has size `sizes[i]` on `axes[i]`, where the source has either that size or 1.
    Other axes keep their size. `linalg.broadcast` cannot say this, because it needs to know at
    compile time which axes repeat.

    ```mlir
    %y = tensorc.stretch %x axes [0] to [%n] : tensor<?x4xf32> to tensor<?x4xf32>
    ```
  }];
  let arguments = (ins AnyRankedTensor:$source, DenseI64ArrayAttr:$axes, Variadic<Index>:$sizes);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $source `axes` $axes `to` `[` $sizes `]` attr-dict `:` type($source) `to` type($result)
  }];
  let hasVerifier = 1;
}
