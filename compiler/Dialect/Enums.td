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

#endif
