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
  let useDefaultAttributePrinterParser = 1;
  let hasOperationAttrVerify = 1;
  let hasRegionArgAttrVerify = 1;
  let extraClassDeclaration = [{
    /// Packed weights, by their source and their layout. They outlive a pass, so that the modules
    /// of several CPUs share those on which they agree.
    ::llvm::DenseMap<std::pair<::mlir::Attribute, ::mlir::Attribute>, ::mlir::TypedAttr>
        packedWeights;

    void registerAttributes();
  }];
}

class Tensorc_Op<string mnemonic, list<Trait> traits = []> : Op<Tensorc_Dialect, mnemonic, traits>;

#endif
