// Writes the structs of abi.h and tensorc.h as LLVM constants, field by field.

#include "compiler/Emit/Codegen.h"
#include "compiler/Emit/Forms.h"
#include "compiler/Emit/Interface.h"
#include "compiler/Emit/Targets.h"
#include "compiler/Emit/Weights.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

using namespace tensorc;
using llvm::Constant;

namespace {
class DescriptorBuilder {
public:
  DescriptorBuilder(llvm::Module &module, const Interface &interface)
      : module(module), b(module.getContext()), interface(interface) {}

  void build(EmitKind kind) {
    Constant *weights = declareData(interface.getWeightsSymbol());
    auto *base =
        new llvm::GlobalVariable(module, b.getPtrTy(), /*isConstant=*/true,
                                 llvm::GlobalValue::ExternalLinkage, weights, weightsBaseSymbol);
    base->setVisibility(llvm::GlobalValue::HiddenVisibility);

    Constant *arguments = bindings(interface.arguments, /*hasSymbols=*/true);
    Constant *results = bindings(interface.results, /*hasSymbols=*/false);
    Constant *variants = pointerToArray(llvm::map_to_vector(
        interface.variants, [&](const Variant &entry) { return variant(entry); }));
    Constant *program =
        pointerTo(record({programModel(), size(interface.arguments.size()), arguments,
                          size(interface.results.size()), results, size(symbols.size()),
                          size(interface.variants.size()), variants, weights}));
    if (interface.isAdapted())
      program = adapted(program);
    defineEntry(interface.getEntrySymbol(), program);
    if (kind == EmitKind::Shared)
      defineEntry(TENSORC_ENTRY_NAME, program);
  }

private:
  Constant *record(ArrayRef<Constant *> fields) {
    return llvm::ConstantStruct::getAnon(module.getContext(), fields);
  }

  /// A `size_t`.
  Constant *size(uint64_t value) {
    return llvm::ConstantInt::get(b.getIntPtrTy(module.getDataLayout()), value);
  }

  /// A struct that starts with its `struct_size`, and goes on with `fields`.
  Constant *sizedRecord(SmallVector<Constant *> fields) {
    fields.insert(fields.begin(), size(0));
    fields.front() = size(module.getDataLayout().getTypeAllocSize(record(fields)->getType()));
    return record(fields);
  }

  Constant *pointerTo(Constant *value) {
    return new llvm::GlobalVariable(module, value->getType(), /*isConstant=*/true,
                                    llvm::GlobalValue::PrivateLinkage, value, "descriptor");
  }

  Constant *pointerToArray(ArrayRef<Constant *> elements) {
    if (elements.empty())
      return llvm::ConstantPointerNull::get(b.getPtrTy());
    return pointerTo(llvm::ConstantArray::get(
        llvm::ArrayType::get(elements.front()->getType(), elements.size()), elements));
  }

  Constant *string(StringRef text) {
    Constant *&pointer = strings[text];
    if (!pointer)
      pointer = pointerTo(llvm::ConstantDataArray::getString(module.getContext(), text));
    return pointer;
  }

  Constant *declareData(StringRef name) { return module.getOrInsertGlobal(name, b.getInt8Ty()); }

  Constant *declareFunction(StringRef name) {
    auto *type =
        llvm::FunctionType::get(b.getInt32Ty(), {b.getPtrTy(), b.getPtrTy(), b.getPtrTy()}, false);
    return llvm::Function::Create(type, llvm::GlobalValue::ExternalLinkage, name, module);
  }

  Constant *axis(const Axis &axis) {
    bool isStatic = ShapedType::isStatic(axis.size);
    return record({b.getInt64(isStatic ? axis.size : -1),
                   b.getInt64(isStatic ? axis.size : std::max<int64_t>(axis.min, 0)),
                   b.getInt64(isStatic ? axis.size : axis.max), string(axis.name)});
  }

  Constant *form(const Port &port) {
    tensorc_form form = getAbiForm(port);
    return record({b.getInt32(form.flags), b.getInt32(form.key_type), b.getInt32(form.spare_axes),
                   b.getInt32(0)});
  }

  Constant *port(const Port &port) {
    Constant *&pointer = ports[&port];
    if (!pointer)
      pointer = pointerTo(
          sizedRecord({string(port.name), b.getInt32(getAbiType(port.elementType).value_or(0)),
                       b.getInt32(port.axes.size()),
                       pointerToArray(llvm::map_to_vector(
                           port.axes, [&](const Axis &entry) { return axis(entry); })),
                       form(port)}));
    return pointer;
  }

  Constant *symbol(const Axis &axis) {
    if (axis.name.empty())
      return b.getInt32(~0U);
    return b.getInt32(symbols.try_emplace({axis.name, axis.group}, symbols.size()).first->second);
  }

  Constant *bindings(ArrayRef<Binding> list, bool hasSymbols) {
    return pointerToArray(llvm::map_to_vector(list, [&](const Binding &binding) {
      ArrayRef<Axis> axes = hasSymbols ? ArrayRef(binding.port.axes) : ArrayRef<Axis>();
      return record({port(binding.port), b.getInt32(binding.role), b.getInt32(binding.index),
                     pointerToArray(llvm::map_to_vector(
                         axes, [&](const Axis &entry) { return symbol(entry); })),
                     b.getInt64(binding.isExtended)});
    }));
  }

  Constant *variant(const Variant &variant) {
    FeatureWords features = getRequiredFeatures(variant.target);
    return record({string(variant.target.cpu), declareFunction(variant.run),
                   declareFunction(variant.shapes),
                   llvm::ConstantDataArray::get(module.getContext(), ArrayRef(features)),
                   size(variant.usualWeights.size()),
                   pointerToArray(llvm::map_to_vector(variant.usualWeights, [&](WeightRange range) {
                     return record({b.getInt64(range.offset), b.getInt64(range.bytes)});
                   }))});
  }

  Constant *model(int64_t version, StringRef functions, ArrayRef<const Port *> inputs,
                  ArrayRef<const Port *> outputs) {
    SmallVector<Constant *> fields = {b.getInt64(version), declareData(functions),
                                      string(interface.name)};
    auto addPorts = [&](ArrayRef<const Port *> list, size_t uncounted = 0) {
      fields.append({size(list.size() - uncounted),
                     pointerToArray(llvm::map_to_vector(
                         list, [&](const Port *entry) { return port(*entry); }))});
    };
    size_t defaultCount = llvm::count_if(inputs, std::mem_fn(&Port::hasDefault));
    addPorts(inputs, defaultCount);
    addPorts(outputs);
    addPorts(interface.getStates());
    fields.append({string(getVersion()), string(interface.variants.front().target.triple),
                   string(interface.cpus), string(interface.flags),
                   b.getInt64(interface.weightBytes), size(defaultCount)});
    return sizedRecord(fields);
  }

  /// Behind an adapter it has no version, so that no reader of the file takes it for the user's.
  Constant *programModel() {
    return model(interface.isAdapted() ? 0 : TENSORC_ABI_VERSION, "tensorc_rt_functions",
                 interface.getInputs(), interface.getOutputs());
  }

  Constant *adapted(Constant *program) {
    std::string bytes;
    SmallVector<uint32_t> offsets = {0};
    for (StringRef text : interface.strings)
      offsets.push_back(bytes.append(text).append(1, '\0').size());
    return pointerTo(
        record({model(TENSORC_ABI_VERSION, "tensorc_rt_adapted_functions",
                      interface.getUserInputs(), interface.getUserOutputs()),
                program, size(interface.strings.size()), string(bytes),
                pointerTo(llvm::ConstantDataArray::get(module.getContext(), offsets))}));
  }

  void defineEntry(StringRef name, Constant *program) {
    auto *entry = llvm::Function::Create(llvm::FunctionType::get(b.getPtrTy(), false),
                                         llvm::GlobalValue::ExternalLinkage, name, module);
    entry->setDoesNotThrow();
    b.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", entry));
    b.CreateRet(program);
  }

  llvm::Module &module;
  llvm::IRBuilder<> b;
  const Interface &interface;
  llvm::StringMap<Constant *> strings;
  DenseMap<std::pair<StringRef, int64_t>, unsigned> symbols;
  DenseMap<const Port *, Constant *> ports;
};
} // namespace

std::unique_ptr<llvm::Module> tensorc::buildDescriptor(llvm::LLVMContext &context,
                                                       const Interface &interface, EmitKind kind) {
  auto module = std::make_unique<llvm::Module>(interface.name, context);
  configure(*module, interface.variants.front().target);
  DescriptorBuilder(*module, interface).build(kind);
  return module;
}
