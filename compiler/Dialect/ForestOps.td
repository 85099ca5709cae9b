// Decision trees. Few files need this op, so it has a header of its own, Forest.h.

include "compiler/Dialect/Base.td"
include "mlir/Dialect/Arith/IR/ArithBase.td"

def Tensorc_ForestOp : Tensorc_Op<"forest", [
    Pure, DestinationStyleOpInterface, AllTypesMatch<["init", "result"]>]> {
  let summary = "Combines the leaves that each row reaches in a list of decision trees";
  let description = [{
    `keys` is `[rows, columns]`, of unsigned integers; any other order is a mapping onto them. The
    result is `[rows, groups, width]`, and `init` gives only its shape.

    | Attribute | Each row holds |
    |---|---|
    | `trees` | A root, and the group to which the tree contributes |
    | `nodes` | A column, the start and the length of a range of `cuts`, and two children |
    | `cuts` | An unsigned integer. Those of a node ascend. |
    | `leaves` | `width` floats |

    A row goes to a node's second child if its key is above an odd number of the node's cuts, so
    one cut is a threshold and several are a set. A root or a child is the number of an earlier
    node, or `-1 - n` for leaf `n`. Nodes and leaves may be shared.

    `kind` is `addf`, `minnumf` or `maxnumf`. It combines a group's leaves in the order of its
    trees, starting from 0 for a sum and from NaN otherwise.

    ```mlir
    %y = tensorc.forest addf %keys outs(%e) {
           trees = dense<[[0, 0]]> : tensor<1x2xi32>, cuts = dense<7> : tensor<1xi32>,
           nodes = dense<[[2, 0, 1, -1, -2]]> : tensor<1x5xi32>,
           leaves = dense<[[0.5], [1.5]]> : tensor<2x1xf32>} : tensor<?x3xi32> -> tensor<?x1x1xf32>
    ```
  }];
  let arguments = (ins AtomicRMWKindAttr:$kind, 2DTensorOf<[I32]>:$keys,
                       3DTensorOf<[F32, F64]>:$init, I32ElementsAttr:$trees,
                       I32ElementsAttr:$nodes, I32ElementsAttr:$cuts, ElementsAttr:$leaves);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $kind $keys `outs` `(` $init `)` attr-dict `:` type($keys) `->` type($init)
  }];
  let extraClassDeclaration = [{
    ::mlir::MutableOperandRange getDpsInitsMutable() { return getInitMutable(); }
    int64_t getColumnCount() { return getKeys().getType().getDimSize(1); }
    int64_t getGroupCount() { return getInit().getType().getDimSize(1); }
    int64_t getWidth() { return getInit().getType().getDimSize(2); }
    ::mlir::Type getScoreType() { return getInit().getType().getElementType(); }
  }];
  let hasVerifier = 1;
}
