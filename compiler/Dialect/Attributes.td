// What one pass tells another. Attributes.h has the names under which these are attached.

include "compiler/Dialect/Base.td"
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"

class Tensorc_Attr<string name, string attrMnemonic, list<Trait> traits = []>
    : AttrDef<Tensorc_Dialect, name, traits> {
  let mnemonic = attrMnemonic;
  let assemblyFormat = "`<` struct(params) `>`";
}

def Tensorc_TargetAttr : Tensorc_Attr<"Target", "target"> {
  let summary = "The machine that a module is compiled for";
  let description = [{
    The fields are those of `tensorc::Target`, whose defaults stand for any that are left out.
  }];
  let parameters = (ins
    OptionalParameter<"::mlir::StringAttr">:$triple,
    OptionalParameter<"::mlir::StringAttr">:$cpu,
    OptionalParameter<"::mlir::StringAttr">:$features,
    DefaultValuedParameter<"bool", "false">:$strict_math,
    OptionalParameter<"std::optional<int64_t>">:$l1_bytes,
    OptionalParameter<"std::optional<int64_t>">:$l2_bytes,
    OptionalParameter<"::mlir::FloatType">:$precision);
  let genVerifyDecl = 1;
}

def Tensorc_CutAttr : Tensorc_Attr<"Cut", "cut"> {
  let summary = "How one axis of a kernel is cut into tiles";
  let description = [{
    The axis is cut into the fewest even tiles that fit the room, each a multiple of `step`. The
    room is what earlier cuts have left of the schedule's points, but between `least` and `most`.
  }];
  let parameters = (ins
    "int64_t":$axis,
    DefaultValuedParameter<"int64_t", "1">:$least,
    OptionalParameter<"std::optional<int64_t>">:$most,
    DefaultValuedParameter<"int64_t", "1">:$step);
  let genVerifyDecl = 1;
}

def Tensorc_ScheduleAttr : Tensorc_Attr<"Schedule", "schedule"> {
  let summary = "How a kernel runs: its algorithm, its tiles, and how threads share them";
  let description = [{
    Shapes may be dynamic, so a schedule holds limits, from which the kernel computes the sizes of
    its tiles. A point is one position along the kernel's axes, and has a row of elements to itself:
    a row of A in a product, or the row that a reduction reads. A tile has room for `elements`
    elements, but for at least `least_points` points and at most `most_points`. The `cuts` share that
    room out in order, and an axis without a cut has tiles of 1. For Winograd, a point is a square
    of outputs, and there are no cuts.

    If the tiles are too few to give each thread `tasks_per_thread` tasks, they are also cut along
    `parallel_axis`, which holds the columns of a product. That never changes the order of a sum.

    ```mlir
    #tensorc.schedule<gemm [<axis = 0, step = 6>], elements = 49152, least_points = 48,
                      most_points = 192, parallel_axis = 1, tasks_per_thread = 6>
    ```
  }];
  let parameters = (ins
    EnumParameter<Tensorc_Algorithm>:$algorithm,
    OptionalArrayRefParameter<"CutAttr">:$cuts,
    "int64_t":$elements,
    DefaultValuedParameter<"int64_t", "1">:$least_points,
    OptionalParameter<"std::optional<int64_t>">:$most_points,
    OptionalParameter<"std::optional<int64_t>">:$parallel_axis,
    DefaultValuedParameter<"int64_t", "1">:$tasks_per_thread);
  let assemblyFormat = [{
    `<` $algorithm (` ` `[` $cuts^ `]`)? `,`
    struct($elements, $least_points, $most_points, $parallel_axis, $tasks_per_thread) `>`
  }];
  let genVerifyDecl = 1;
}

def Tensorc_GemmAttr : Tensorc_Attr<"Gemm", "gemm"> {
  let summary = "How a product runs as batch-reduce GEMM";
  let description = [{
    `micro_kernel` names a row of the table in compiler/Target.

    On a contraction of a kernel, `block_depth` is the most terms that are summed in one go. With
    `gathers_windows`, a tile of a convolution copies its windows into one matrix. With
    `skips_padding`, it reads the image where it lies, and each tap only where that is inside. With
    `finds_outliers`, it mends the 16-bit sums that large activations overflow, as it runs. With
    `stored_as`, weights in f32 are packed in that 16-bit type, which must hold them exactly.

    On the `linalg.batch_reduce_matmul` that tiling makes of it, `streams` says that the next panel
    of B follows in memory, and should be fetched meanwhile.
  }];
  let parameters = (ins
    StringRefParameter<>:$micro_kernel,
    OptionalParameter<"std::optional<int64_t>">:$block_depth,
    DefaultValuedParameter<"bool", "false">:$gathers_windows,
    DefaultValuedParameter<"bool", "false">:$skips_padding,
    DefaultValuedParameter<"bool", "false">:$finds_outliers,
    OptionalParameter<"::mlir::FloatType">:$stored_as,
    DefaultValuedParameter<"bool", "false">:$streams);
  let genVerifyDecl = 1;
}

def Tensorc_PackedAttr : Tensorc_Attr<"Packed", "packed", [TypedAttrInterface, ElementsAttrInterface]> {
  let summary = "A large weight in the order in which a micro-kernel reads it";
  let description = [{
    Its elements are computed only as the library is written, so they never take up memory.
    `layout` holds the fields of a `tensorc::PackedLayout`.
  }];
  let parameters = (ins
    "::mlir::ElementsAttr":$source,
    ArrayRefParameter<"int64_t">:$layout,
    AttributeSelfTypeParameter<"", "::mlir::ShapedType">:$type);
  let assemblyFormat = "`<` $source `,` `[` $layout `]` `>`";
  let extraClassDeclaration = [{
    template <typename T>
    ::mlir::FailureOr<const T *> try_value_begin_impl(OverloadToken<T>) const {
      return ::mlir::failure();
    }
  }];
  let genVerifyDecl = 1;
}
