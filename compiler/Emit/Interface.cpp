#include "compiler/Emit/Interface.h"

#include "compiler/Support/Refusal.h"
#include "tensorc/abi.h"
#include "llvm/ADT/StringExtras.h"

using namespace tensorc;

static std::optional<int32_t> getAbiType(IntegerType type) {
  // See `getStringType`.
  if (type.isSignedInteger(64))
    return TENSORC_STRING;
  bool isUnsigned = type.isUnsigned();
  switch (type.getWidth()) {
  case 1:
    return TENSORC_BOOL;
  case 2:
    return isUnsigned ? TENSORC_U2 : TENSORC_I2;
  case 4:
    return isUnsigned ? TENSORC_U4 : TENSORC_I4;
  case 8:
    return isUnsigned ? TENSORC_U8 : TENSORC_I8;
  case 16:
    return isUnsigned ? TENSORC_U16 : TENSORC_I16;
  case 32:
    return isUnsigned ? TENSORC_U32 : TENSORC_I32;
  case 64:
    return isUnsigned ? TENSORC_U64 : TENSORC_I64;
  default:
    return std::nullopt;
  }
}

std::optional<int32_t> tensorc::getAbiType(Type elementType) {
  return TypeSwitch<Type, std::optional<int32_t>>(elementType)
      .Case([](IntegerType type) { return ::getAbiType(type); })
      .Case([](IndexType) { return TENSORC_I64; })
      .Case([](Float16Type) { return TENSORC_F16; })
      .Case([](BFloat16Type) { return TENSORC_BF16; })
      .Case([](Float32Type) { return TENSORC_F32; })
      .Case([](Float64Type) { return TENSORC_F64; })
      .Case([](Float8E4M3FNType) { return TENSORC_F8E4M3FN; })
      .Case([](Float8E4M3FNUZType) { return TENSORC_F8E4M3FNUZ; })
      .Case([](Float8E5M2Type) { return TENSORC_F8E5M2; })
      .Case([](Float8E5M2FNUZType) { return TENSORC_F8E5M2FNUZ; })
      .Case([](Float8E8M0FNUType) { return TENSORC_F8E8M0; })
      .Case([](Float6E2M3FNType) { return TENSORC_F6E2M3; })
      .Case([](Float6E3M2FNType) { return TENSORC_F6E3M2; })
      .Case([](Float4E2M1FNType) { return TENSORC_F4E2M1; })
      .Default([](Type) { return std::nullopt; });
}

static std::string makeIdentifier(StringRef name) {
  std::string identifier = llvm::isDigit(name.front()) ? "_" : "";
  for (char c : name)
    identifier += llvm::isAlnum(c) ? c : '_';
  return identifier;
}

static LogicalResult checkPort(Location loc, const Port &port) {
  if (StringRef(port.name).contains('\0'))
    return refuse(loc) << "the name '" << port.name << "' holds a null character, which C cannot";
  if (!getAbiType(port.elementType))
    return refuse(loc) << "'" << port.name << "' has the element type " << port.elementType
                       << ", which an input or output cannot have";
  if (port.axes.size() > TENSORC_MAX_RANK)
    return refuse(loc) << "'" << port.name << "' has " << port.axes.size()
                       << " axes, but an input or output may have at most " << TENSORC_MAX_RANK;
  return success();
}

static LogicalResult bindState(Location loc, const State &state, int32_t index,
                               Interface &interface) {
  const Port &before = interface.arguments[state.input].port;
  const Port &after = interface.results[state.output].port;
  if (before.elementType != after.elementType || before.axes.size() != after.axes.size())
    return refuse(loc) << "state '" << state.name << "' changes its element type or its rank";
  SmallVector<std::pair<Binding *, int32_t>> roles = {
      {&interface.arguments[state.input], TENSORC_ROLE_STATE},
      {&interface.results[state.output], TENSORC_ROLE_STATE}};
  if (state.freshInput)
    roles.push_back({&interface.arguments[*state.freshInput], TENSORC_ROLE_FRESH});
  for (auto [binding, role] : roles) {
    if (binding->role != TENSORC_ROLE_PORT)
      return refuse(loc) << "'" << binding->port.name << "' belongs to two states";
    binding->port.name = state.name;
    binding->role = role;
    binding->index = index;
  }
  return success();
}

/// Generated code sees a string as its id.
static void adapt(const Signature &signature, Interface &interface) {
  interface.adaptedInputs = signature.adaptedInputs;
  interface.adaptedOutputs = signature.adaptedOutputs;
  if (!signature.hasAdaptedPorts()) {
    for (const Port *port : interface.getInputs())
      interface.adaptedInputs.push_back(*port);
    for (const Port *port : interface.getOutputs())
      interface.adaptedOutputs.push_back(*port);
  }
  interface.strings = {""};
  if (signature.strings)
    for (Attribute string : llvm::drop_begin(signature.strings, !signature.strings.empty()))
      interface.strings.push_back(isa<StringAttr>(string) ? cast<StringAttr>(string).strref() : "");
  for (Binding &binding : llvm::concat<Binding>(interface.arguments, interface.results))
    if (Type &type = binding.port.elementType; getAbiType(type) == TENSORC_STRING)
      type = IntegerType::get(type.getContext(), 64);
}

FailureOr<Interface> Interface::get(ModuleOp module, const EmitOptions &options) {
  Location loc = module.getLoc();
  if (options.name.empty() || StringRef(options.name).contains('/'))
    return refuse(loc) << "the name '" << options.name << "' is empty or holds a slash";
  Interface interface = {options.name, options.flags, makeIdentifier(options.name)};
  if (llvm::is_contained({"tensorc_model", TENSORC_ENTRY_NAME}, interface.getEntrySymbol()))
    return refuse(loc) << "the name '" << options.name << "' is reserved; pick one with --name";

  FailureOr<Signature> signature = Signature::read(module);
  if (failed(signature))
    return failure();
  for (const Port &port : llvm::concat<Port>(signature->inputs, signature->outputs,
                                             signature->adaptedInputs, signature->adaptedOutputs))
    if (failed(checkPort(loc, port)))
      return failure();
  for (const Port &port : signature->inputs)
    interface.arguments.push_back({port, TENSORC_ROLE_PORT, 0});
  for (int64_t input : signature->extendedInputs)
    interface.arguments[input].isExtended = true;
  for (const Port &port : signature->outputs)
    interface.results.push_back({port, TENSORC_ROLE_PORT, 0});
  for (auto [index, state] : llvm::enumerate(signature->states))
    if (failed(bindState(loc, state, static_cast<int32_t>(index), interface)))
      return failure();
  for (std::vector<Binding> *bindings : {&interface.arguments, &interface.results}) {
    int32_t next = 0;
    for (Binding &binding : *bindings)
      if (binding.role == TENSORC_ROLE_PORT)
        binding.index = next++;
  }
  if (signature->hasAdaptedPorts() || signature->strings)
    adapt(*signature, interface);
  return interface;
}

static SmallVector<const Port *> selectPorts(ArrayRef<Binding> bindings, int32_t role) {
  auto hasRole = [&](const Binding &binding) { return binding.role == role; };
  SmallVector<const Port *> ports(llvm::count_if(bindings, hasRole));
  for (const Binding &binding : llvm::make_filter_range(bindings, hasRole))
    ports[binding.index] = &binding.port;
  return ports;
}

SmallVector<const Port *> Interface::getInputs() const {
  return selectPorts(arguments, TENSORC_ROLE_PORT);
}

SmallVector<const Port *> Interface::getOutputs() const {
  return selectPorts(results, TENSORC_ROLE_PORT);
}

SmallVector<const Port *> Interface::getStates() const {
  return selectPorts(arguments, TENSORC_ROLE_STATE);
}

SmallVector<const Port *> Interface::getUserInputs() const {
  return isAdapted() ? SmallVector<const Port *>(llvm::make_pointer_range(adaptedInputs))
                     : getInputs();
}

SmallVector<const Port *> Interface::getUserOutputs() const {
  return isAdapted() ? SmallVector<const Port *>(llvm::make_pointer_range(adaptedOutputs))
                     : getOutputs();
}
