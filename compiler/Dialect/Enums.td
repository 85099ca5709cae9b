// The dialect's enums. They stand apart because TableGen emits every enum that a file includes.

#ifndef TENSORC_DIALECT_ENUMS_TD
#define TENSORC_DIALECT_ENUMS_TD

include "mlir/IR/EnumAttr.td"

def Tensorc_Fault : I32EnumAttr<"Fault", "what a failed check blames", [
    I32EnumAttrCase<"Shape", 0, "shape">,
    I32EnumAttrCase<"Value", 1, "value">]> {
  let cppNamespace = "::tensorc";
}

def Tensorc_Routine : I32EnumAttr<"Routine", "a factorisation or a solve", [
    I32EnumAttrCase<"Lu", 0, "lu">,
    I32EnumAttrCase<"LuSolve", 1, "lu_solve">,
    I32EnumAttrCase<"Cholesky", 2, "cholesky">,
    I32EnumAttrCase<"SolveLower", 3, "solve_lower">,
    I32EnumAttrCase<"SolveUpper", 4, "solve_upper">,
    I32EnumAttrCase<"Qr", 5, "qr">,
    I32EnumAttrCase<"Svd", 6, "svd">,
    I32EnumAttrCase<"SvdVals", 7, "svdvals">,
    I32EnumAttrCase<"Eigh", 8, "eigh">,
    I32EnumAttrCase<"Factorize", 9, "factorize">,
    I32EnumAttrCase<"FactorizedSolve", 10, "factorized_solve">]> {
  let cppNamespace = "::tensorc";
}

def Tensorc_Algorithm : I32EnumAttr<"Algorithm", "how a kernel computes a tile", [
    // Its ops in turn, on whole rows.
    I32EnumAttrCase<"Rows", 0, "rows">,
    // A depthwise convolution or a pool, on a patch of the image.
    I32EnumAttrCase<"Windows", 1, "windows">,
    // The same, on a band of the image that the tile computes first.
    I32EnumAttrCase<"Bands", 2, "bands">,
    I32EnumAttrCase<"Gemm", 3, "gemm">,
    // F(2,3) and F(4,3).
    I32EnumAttrCase<"Winograd2", 4, "winograd2">,
    I32EnumAttrCase<"Winograd4", 5, "winograd4">]> {
  let cppNamespace = "::tensorc";
}

#endif
