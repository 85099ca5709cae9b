#include "compiler/Emit/Forms.h"

#include "compiler/Emit/Emit.h"
#include "llvm/Support/FormatVariadic.h"

using namespace tensorc;

tensorc_form tensorc::getAbiForm(const Port &port) {
  auto flag = [](bool isSet, uint32_t bit) { return isSet ? bit : 0; };
  return {.flags = flag(port.isSequence, TENSORC_FORM_SEQUENCE) |
                   flag(port.keyType != nullptr, TENSORC_FORM_MAP) |
                   flag(port.isOptional, TENSORC_FORM_OPTIONAL) |
                   flag(port.hasDefault, TENSORC_FORM_DEFAULT),
          .key_type = port.keyType ? getAbiType(port.keyType).value_or(0) : 0,
          .spare_axes = static_cast<int32_t>(port.spareAxes)};
}

std::string tensorc::formatPortType(tensorc_type type, const tensorc_form &form, StringRef axes) {
  std::string text = form.flags & TENSORC_FORM_OPTIONAL ? "optional " : "";
  if (form.flags & TENSORC_FORM_SEQUENCE)
    text += "sequence of ";
  if (form.flags & TENSORC_FORM_MAP)
    text += llvm::formatv("map from {0} to {1}", tensorc_type_name(form.key_type),
                          tensorc_type_name(type));
  else
    text += llvm::formatv("{0}[{1}]", tensorc_type_name(type), axes);
  if (form.spare_axes > 0)
    text += llvm::formatv(", or up to {0} fewer axes", form.spare_axes);
  return text;
}
