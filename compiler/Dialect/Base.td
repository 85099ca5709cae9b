#ifndef TENSORC_DIALECT_BASE_TD
#define TENSORC_DIALECT_BASE_TD

include "compiler/Dialect/Enums.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/DestinationStyleOpInterface.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Tensorc_Dialect : Dialect {
  let name = "tensorc";
  let cppNamespace = "::tensorc";
  let summary = "The few ops that upstream MLIR lacks";
}

class Tensorc_Op<string mnemonic, list<Trait> traits = []> : Op<Tensorc_Dialect, mnemonic, traits>;

#endif
