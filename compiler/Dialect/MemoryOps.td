// Ops that get memory from the runtime. One that cannot get it ends the run with a status.

include "compiler/Dialect/Base.td"

def Tensorc_Bytes : MemRefRankOf<[I8], [1]>;

def Tensorc_BufferBytesOp : Tensorc_Op<"buffer_bytes", [Pure]> {
  let summary = "The bytes that a buffer takes, rounded up to the alignment of buffers";
  let description = [{
    The product of `scale` and `factors`, read as unsigned. It saturates at `limit`, which no
    allocation reaches, so that results can be added up without overflow.

    ```mlir
    %bytes = tensorc.buffer_bytes 1536 [%batch, %seq]
    ```
  }];
  let arguments = (ins I64Attr:$scale, Variadic<Index>:$factors);
  let results = (outs Index:$result);
  let assemblyFormat = "$scale ` ` `[` $factors `]` attr-dict";
  let extraClassDeclaration = [{
    static constexpr int64_t alignment = 64;
    static constexpr int64_t limit = int64_t(1) << 44;
  }];
  let hasFolder = 1;
}

def Tensorc_OutputOp : Tensorc_Op<"output", [MemoryEffects<[MemWrite]>]> {
  let summary = "The buffer in which the caller receives an output";
  let description = [{
    A run executes exactly one of these for each output. `sizes` has an entry for every axis.

    ```mlir
    %y = tensorc.output 0 [%batch, %c10] : memref<?x10xf32>
    ```
  }];
  let arguments = (ins I64Attr:$index, Variadic<Index>:$sizes);
  let results = (outs AnyMemRef:$result);
  let assemblyFormat = "$index ` ` `[` $sizes `]` attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Tensorc_ExtendOp : Tensorc_Op<"extend", [AttrSizedOperandSegments, MemoryEffects<[MemWrite]>]> {
  let summary = "The buffer of an output that starts with the entries of an input";
  let description = [{
    Output `index` has the shape `sizes`. The result has that shape too, except that it may be
    longer along `axis`, where only its first `kept` entries have values: those of the function's
    argument `input`, whose first axis is read at `rows` if they are given. The runtime makes it the
    argument's own memory when the caller's buffers allow that.

    The function updates the result in place, touches nothing beyond `sizes`, and returns it as that
    output. The op stands in for `tensorc.output`, on a tensor or on a buffer.

    ```mlir
    %room = tensorc.extend 3 into 1 axis 2 keep %past [%batch, %c12, %total, %c64]
              : tensor<?x12x?x64xf32>
    ```
  }];
  let arguments = (ins I64Attr:$input, I64Attr:$index, I64Attr:$axis, Index:$kept,
                       Optional<AnyShaped>:$rows,
                       Variadic<Index>:$sizes);
  let results = (outs AnyShaped:$result);
  let assemblyFormat = [{
    $input `into` $index `axis` $axis `keep` $kept (`rows` `(` $rows^ `:` type($rows) `)`)?
    ` ` `[` $sizes `]` attr-dict `:` type($result)
  }];
  let hasVerifier = 1;
}

def Tensorc_ArenaOp : Tensorc_Op<"arena"> {
  let summary = "The one block that holds every temporary whose size the input shapes decide";
  let arguments = (ins Index:$bytes);
  let results = (outs Res<Tensorc_Bytes, "", [MemAlloc]>:$result);
  let assemblyFormat = "$bytes attr-dict `:` type($result)";
}

def Tensorc_AcquireOp : Tensorc_Op<"acquire"> {
  let summary = "Takes a block from the pool, until it is released or swept, or the run ends";
  let arguments = (ins Index:$bytes);
  let results = (outs Res<Tensorc_Bytes, "", [MemAlloc]>:$result);
  let assemblyFormat = "$bytes attr-dict `:` type($result)";
}

def Tensorc_ReleaseOp : Tensorc_Op<"release"> {
  let summary = "Gives a block back to the pool";
  let arguments = (ins Arg<Tensorc_Bytes, "", [MemFree]>:$block);
  let assemblyFormat = "$block attr-dict `:` type($block)";
}

def Tensorc_MarkOp : Tensorc_Op<"mark"> {
  let summary = "Names the present moment in the pool's history, for `tensorc.sweep`";
  let results = (outs I64:$result);
  let assemblyFormat = "attr-dict";
}

def Tensorc_SweepOp : Tensorc_Op<"sweep"> {
  let summary = "Releases the blocks acquired since a mark, except those that hold `kept`";
  let arguments = (ins I64:$mark, Variadic<AnyMemRef>:$kept);
  let assemblyFormat = "$mark (`keep` $kept^ `:` type($kept))? attr-dict";
}

def Tensorc_ReturnUnlessOp : Tensorc_Op<"return_unless"> {
  let summary = "Returns a failure that the runtime has recorded, from any depth of control flow";
  let arguments = (ins I1:$condition);
  let assemblyFormat = "$condition attr-dict";
}
