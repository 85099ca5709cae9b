// Work on the characters of strings, of which generated code holds only ids.

include "compiler/Dialect/Base.td"

def Tensorc_TextOp : Tensorc_Op<"text", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Calls one of the runtime's functions on strings";
  let description = [{
    The operands and the result are ids of strings, or numbers, as the function
    `tensorc_rt_text_NAME` says. If it fails, the run ends. It stands outside kernels.

    ```mlir
    %joined = tensorc.text "concat"(%front, %back)
    ```
  }];
  let arguments = (ins StrAttr:$function, Variadic<I64>:$words);
  let results = (outs I64:$result);
  let assemblyFormat = "$function `(` $words `)` attr-dict";
}
