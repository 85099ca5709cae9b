#include "compiler/Support/Signature.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace tensorc;

/// An axis is a number when static, else a name, or `[name, min, max]` when it has bounds. Its
/// group follows those, unless it is 0.
static Attribute encode(Builder &b, const Axis &axis) {
  if (ShapedType::isStatic(axis.size))
    return b.getI64IntegerAttr(axis.size);
  if (axis.min == 0 && axis.max == INT64_MAX && axis.group == 0)
    return b.getStringAttr(axis.name);
  SmallVector<Attribute> fields{b.getStringAttr(axis.name), b.getI64IntegerAttr(axis.min),
                                b.getI64IntegerAttr(axis.max)};
  if (axis.group != 0)
    fields.push_back(b.getI64IntegerAttr(axis.group));
  return b.getArrayAttr(fields);
}

static constexpr std::pair<StringLiteral, bool Port::*> portMarks[] = {
    {"sequence", &Port::isSequence},
    {"optional", &Port::isOptional},
    {"default", &Port::hasDefault}};

static Attribute encode(Builder &b, const Port &port) {
  auto axes = llvm::map_to_vector(port.axes, [&](const Axis &axis) { return encode(b, axis); });
  NamedAttrList fields;
  fields.set("name", b.getStringAttr(port.name));
  fields.set("type", TypeAttr::get(port.elementType));
  fields.set("axes", b.getArrayAttr(axes));
  for (auto [name, mark] : portMarks)
    if (port.*mark)
      fields.set(name, b.getUnitAttr());
  if (port.keyType)
    fields.set("keys", TypeAttr::get(port.keyType));
  if (port.spareAxes != 0)
    fields.set("spare_axes", b.getI64IntegerAttr(port.spareAxes));
  return b.getDictionaryAttr(fields);
}

static Attribute encode(Builder &b, const State &state) {
  NamedAttrList fields;
  fields.set("name", b.getStringAttr(state.name));
  fields.set("input", b.getI64IntegerAttr(state.input));
  fields.set("output", b.getI64IntegerAttr(state.output));
  if (state.freshInput)
    fields.set("fresh_input", b.getI64IntegerAttr(*state.freshInput));
  return b.getDictionaryAttr(fields);
}

static std::optional<Axis> decodeAxis(Attribute attribute) {
  if (auto size = dyn_cast<IntegerAttr>(attribute))
    return Axis{.size = size.getInt()};
  if (auto name = dyn_cast<StringAttr>(attribute))
    return Axis{.name = name.str()};
  auto fields = dyn_cast<ArrayAttr>(attribute);
  if (!fields || fields.size() < 3 || fields.size() > 4 || !isa<StringAttr>(fields[0]) ||
      !llvm::all_of(llvm::drop_begin(fields), llvm::IsaPred<IntegerAttr>))
    return std::nullopt;
  return Axis{.name = cast<StringAttr>(fields[0]).str(),
              .min = cast<IntegerAttr>(fields[1]).getInt(),
              .max = cast<IntegerAttr>(fields[2]).getInt(),
              .group = fields.size() > 3 ? cast<IntegerAttr>(fields[3]).getInt() : 0};
}

static LogicalResult decodePorts(ArrayAttr list, std::vector<Port> &ports) {
  if (!list)
    return failure();
  for (Attribute entry : list) {
    auto fields = dyn_cast<DictionaryAttr>(entry);
    if (!fields)
      return failure();
    auto name = fields.getAs<StringAttr>("name");
    auto type = fields.getAs<TypeAttr>("type");
    auto axes = fields.getAs<ArrayAttr>("axes");
    if (!name || !type || !axes)
      return failure();
    ports.push_back({name.str(), type.getValue()});
    for (auto [key, mark] : portMarks)
      ports.back().*mark = fields.contains(key);
    if (auto keys = fields.getAs<TypeAttr>("keys"))
      ports.back().keyType = keys.getValue();
    if (auto spare = fields.getAs<IntegerAttr>("spare_axes"))
      ports.back().spareAxes = spare.getInt();
    for (Attribute encoded : axes) {
      std::optional<Axis> axis = decodeAxis(encoded);
      if (!axis)
        return failure();
      ports.back().axes.push_back(*axis);
    }
  }
  return success();
}

static LogicalResult decodeStates(ArrayAttr list, Signature &signature) {
  if (!list)
    return success();
  auto isIndexOf = [](IntegerAttr index, ArrayRef<Port> ports) {
    return index && index.getValue().ult(ports.size());
  };
  for (Attribute entry : list) {
    auto fields = dyn_cast<DictionaryAttr>(entry);
    if (!fields)
      return failure();
    auto name = fields.getAs<StringAttr>("name");
    auto input = fields.getAs<IntegerAttr>("input");
    auto output = fields.getAs<IntegerAttr>("output");
    auto fresh = fields.getAs<IntegerAttr>("fresh_input");
    if (!name || !isIndexOf(input, signature.inputs) || !isIndexOf(output, signature.outputs) ||
        (fresh && !isIndexOf(fresh, signature.inputs)))
      return failure();
    signature.states.push_back({name.str(), input.getInt(), output.getInt(),
                                fresh ? std::optional(fresh.getInt()) : std::nullopt});
  }
  return success();
}

static LogicalResult decodeExtended(DenseI64ArrayAttr list, Signature &signature) {
  if (list)
    signature.extendedInputs = list.asArrayRef();
  return success(llvm::all_of(signature.extendedInputs,
                              [&](uint64_t input) { return input < signature.inputs.size(); }));
}

static LogicalResult decodeAdapted(DictionaryAttr fields, Signature &signature) {
  signature.strings = fields.getAs<ArrayAttr>("strings");
  auto outputs = fields.getAs<ArrayAttr>("adapted_outputs");
  return failure(outputs && (failed(decodePorts(outputs, signature.adaptedOutputs)) ||
                             failed(decodePorts(fields.getAs<ArrayAttr>("adapted_inputs"),
                                                signature.adaptedInputs))));
}

static LogicalResult inventPorts(TypeRange types, StringRef prefix, std::vector<Port> &ports) {
  for (auto [index, type] : llvm::enumerate(types)) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    if (!tensor)
      return failure();
    ports.push_back({(prefix + Twine(index)).str(), tensor.getElementType()});
    for (int64_t size : tensor.getShape())
      ports.back().axes.push_back({.size = size});
  }
  return success();
}

FailureOr<Signature> Signature::read(ModuleOp module) {
  Signature signature;
  if (auto fields = module->getAttrOfType<DictionaryAttr>(attributeName)) {
    if (failed(decodePorts(fields.getAs<ArrayAttr>("inputs"), signature.inputs)) ||
        failed(decodePorts(fields.getAs<ArrayAttr>("outputs"), signature.outputs)) ||
        failed(decodeStates(fields.getAs<ArrayAttr>("states"), signature)) ||
        failed(decodeAdapted(fields, signature)) ||
        failed(decodeExtended(fields.getAs<DenseI64ArrayAttr>("extended"), signature)))
      return emitError(module.getLoc()) << "the attribute '" << attributeName << "' is malformed";
    return signature;
  }
  func::FuncOp function = getModelFunction(module);
  if (!function)
    return emitError(module.getLoc()) << "a model must have exactly one public function";
  if (failed(inventPorts(function.getArgumentTypes(), "input", signature.inputs)) ||
      failed(inventPorts(function.getResultTypes(), "output", signature.outputs)))
    return emitError(function.getLoc())
           << "the public function must take and return ranked tensors";
  return signature;
}

void Signature::write(ModuleOp module) const {
  Builder b(module.getContext());
  auto encodeAll = [&](const auto &list) {
    return b.getArrayAttr(
        llvm::map_to_vector(list, [&](const auto &entry) { return encode(b, entry); }));
  };
  NamedAttrList fields;
  fields.set("inputs", encodeAll(inputs));
  fields.set("outputs", encodeAll(outputs));
  if (!states.empty())
    fields.set("states", encodeAll(states));
  if (!extendedInputs.empty())
    fields.set("extended", b.getDenseI64ArrayAttr(extendedInputs));
  if (hasAdaptedPorts()) {
    fields.set("adapted_inputs", encodeAll(adaptedInputs));
    fields.set("adapted_outputs", encodeAll(adaptedOutputs));
  }
  if (strings)
    fields.set("strings", strings);
  module->setAttr(attributeName, b.getDictionaryAttr(fields));
}

func::FuncOp tensorc::getModelFunction(ModuleOp module) {
  auto functions = llvm::filter_to_vector(module.getOps<func::FuncOp>(),
                                          [](func::FuncOp f) { return f.isPublic(); });
  return functions.size() == 1 ? functions.front() : nullptr;
}
