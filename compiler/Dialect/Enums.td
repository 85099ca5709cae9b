// The dialect's enums. They stand apart because TableGen emits every enum that a file includes.

#ifndef TENSORC_DIALECT_ENUMS_TD
#define TENSORC_DIALECT_ENUMS_TD

include "mlir/IR/EnumAttr.td"

def Tensorc_Fault : I32EnumAttr<"Fault", "what a failed check blames", [
    I32EnumAttrCase<"Shape", 0, "shape">,
    I32EnumAttrCase<"Value", 1, "value">]> {
  let cppNamespace = "::tensorc";
}

#endif
