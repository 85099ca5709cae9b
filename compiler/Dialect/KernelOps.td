// Ops that join the model's function to its kernels.

include "compiler/Dialect/Base.td"

def Tensorc_LaunchOp : Tensorc_Op<"launch", [
    AttrSizedOperandSegments, DestinationStyleOpInterface,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>,
    DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Runs a tiled kernel on dense tensors or buffers";
  let description = [{
    The kernel is a private function without results. It takes the scalars, then each input and
    each output as a flat `memref<?xT>` over its dense row-major elements, with `i8` in place of
    `i1`. Outputs that `keeps` lists are updated: the kernel may read them, or write only a part.
    The others are overwritten whole.

    ```mlir
    %y = tensorc.launch @relu(%n : index) ins(%x : tensor<?x4xf32>) outs(%e : tensor<?x4xf32>)
           -> tensor<?x4xf32>
    ```
  }];
  let arguments = (ins FlatSymbolRefAttr:$kernel, Variadic<AnyType>:$scalars,
                       Variadic<AnyShaped>:$inputs, Variadic<AnyShaped>:$outputs,
                       DefaultValuedAttr<DenseI64ArrayAttr, "{}">:$keeps);
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let assemblyFormat = [{
    $kernel `(` ($scalars^ `:` type($scalars))? `)`
    (`ins` `(` $inputs^ `:` type($inputs) `)`)?
    `outs` `(` $outputs `:` type($outputs) `)` (`keeps` $keeps^)? attr-dict (`->` type($results)^)?
  }];
  let extraClassDeclaration = [{
    ::mlir::MutableOperandRange getDpsInitsMutable() { return getOutputsMutable(); }
    /// Whether the kernel needs the contents that `output` has before it runs.
    bool isKept(::mlir::OpOperand &output);
    /// The type in which a kernel receives an operand of type `shaped`.
    static ::mlir::MemRefType getFlatType(::mlir::Type shaped);
  }];
}

def Tensorc_ThreadCountOp : Tensorc_Op<"thread_count", [Pure]> {
  let summary = "The number of threads that will share a kernel's tasks";
  let description = [{
    It may decide how work is cut into tasks, but never the order of a sum: results do not depend
    on it. It is used only in a kernel, outside its `scf.forall`.
  }];
  let results = (outs Index:$result);
  let assemblyFormat = "attr-dict";
}
