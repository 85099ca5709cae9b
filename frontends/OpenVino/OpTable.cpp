#include "frontends/OpenVino/OpTable.h"

#include "llvm/ADT/StringExtras.h"

namespace tensorc::openvino {

/// What `letter` asks for, if `type` is not that.
static std::optional<StringRef> findUnmetNeed(char letter, Type type) {
  auto unless = [](bool isMet, StringRef need) {
    return isMet ? std::nullopt : std::optional(need);
  };
  switch (llvm::toLower(letter)) {
  case 'n':
    return unless(!isBool(type), "numbers");
  case 'f':
    return unless(isFloat(type), "floats");
  case 'i':
    return unless(isInteger(type), "integers");
  case 'b':
    return unless(isBool(type), "bools");
  case 'w':
    return unless(!isFloat(type), "integers or bools");
  default:
    return std::nullopt;
  }
}

LogicalResult OpSpec::check(Builder &b, ArrayRef<Tensor> operands) const {
  bool repeats = inputs.ends_with("*");
  auto [required, optional] = inputs.rtrim('*').split('|');
  std::string letters = (required + optional).str();
  if (operands.size() < required.size() || (!repeats && operands.size() > letters.size())) {
    std::string most = optional.empty() ? "" : " to " + std::to_string(letters.size());
    return b.error("it has " + Twine(operands.size()) + " inputs, but takes " +
                   Twine(required.size()) + (repeats ? " or more" : most));
  }

  Type shared;
  for (auto [index, operand] : llvm::enumerate(operands)) {
    char letter = letters[std::min(index, letters.size() - 1)];
    Type type = operand.elementType;
    if (std::optional<StringRef> need = findUnmetNeed(letter, type))
      return b.error("input " + Twine(index) + " holds " + getTypeName(type) + ", not " + *need);
    if (!llvm::isUpper(letter))
      continue;
    if (shared && type != shared)
      return b.error("the inputs' element types differ: " + getTypeName(shared) + " and " +
                     getTypeName(type));
    shared = type;
  }
  return success();
}

void OpTable::add(StringRef name, const OpSpec &spec, Importer<Tensors> import) {
  entries[name.lower()][spec.since] = {name, spec, std::move(import)};
}

void OpTable::add(StringRef name, const OpSpec &spec, Importer<Tensor> import) {
  add(name, spec, [import = std::move(import)](Layer &layer, Builder &b) -> FailureOr<Tensors> {
    FailureOr<Tensor> result = import(layer, b);
    if (failed(result))
      return failure();
    return Tensors{*result};
  });
}

const OpTable &OpTable::get() {
  static const OpTable table = [] {
    OpTable ops;
    for (auto addFamily : {addConstantOps, addControlOps, addElementwiseOps, addFourierOps,
                           addImageOps, addIndexOps, addLayoutOps, addMatmulOps, addRecurrentOps,
                           addReduceOps, addSelectionOps, addSliceOps, addWindowOps})
      addFamily(ops);
    return ops;
  }();
  return table;
}

const OpTable::Entry *OpTable::find(const LayerRecord &layer) const {
  auto versions = entries.find(layer.type.lower());
  if (versions == entries.end() || layer.opset > latestOpset)
    return nullptr;
  auto next = versions->second.upper_bound(layer.opset);
  return next == versions->second.begin() ? nullptr : &std::prev(next)->second;
}

} // namespace tensorc::openvino
