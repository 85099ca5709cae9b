#include "compiler/Emit/Output.h"

#include "compiler/Emit/Codegen.h"
#include "compiler/Emit/Format/ObjectFormat.h"
#include "compiler/Emit/SideFiles.h"
#include "compiler/Emit/Targets.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Path.h"
#include "llvm/Target/TargetMachine.h"

using namespace tensorc;
namespace path = llvm::sys::path;

static llvm::Constant *createBytes(llvm::LLVMContext &context, const WeightSection &weights) {
  std::string bytes;
  bytes.reserve(weights.getSize() + 1);
  llvm::raw_string_ostream os(bytes);
  weights.write(os);
  os << '\0'; // A linker may drop an empty section.
  return llvm::ConstantDataArray::getString(context, bytes, /*AddNull=*/false);
}

std::unique_ptr<llvm::Module> Output::describe(llvm::LLVMContext &context) const {
  std::unique_ptr<llvm::Module> module = buildDescriptor(context, interface, options.kind);
  const ObjectFormat &format = getPlatform().format;
  if (std::string section = format.printWeightsSection(*this, ""); !section.empty()) {
    module->setModuleInlineAsm(section);
    return module;
  }
  llvm::GlobalVariable *start = module->getNamedGlobal(interface.getWeightsSymbol());
  start->replaceInitializer(createBytes(context, weights));
  start->setConstant(true);
  start->setLinkage(llvm::GlobalValue::InternalLinkage);
  start->setAlignment(llvm::Align(WeightSection::alignment));
  start->setSection(format.traits.weightsSection);
  return module;
}

std::string Output::compileDescriptor(ArrayRef<Variant> variants,
                                      function_ref<void(llvm::GlobalVariable &)> place) const {
  Interface described = interface;
  described.variants = variants;
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module = buildDescriptor(context, described, options.kind);
  place(*module->getNamedGlobal(interface.getWeightsSymbol()));
  return generateCode(*module, *createTargetMachine(baseline), llvm::CodeGenFileType::ObjectFile);
}

std::string Output::getPathBeside(const Twine &name) const {
  SmallString<128> beside(path::parent_path(options.path));
  path::append(beside, name);
  return std::string(beside);
}

llvm::Error Output::checkSideFile(StringRef path, function_ref<bool(StringRef)> isOurs,
                                  StringRef advice) const {
  if (path::filename(path) == path::filename(options.path))
    return llvm::createStringError("the output and a file beside it would both be '" + path +
                                   "'; " + advice);
  return checkReplaceable(path, isOurs, advice);
}

llvm::Error Output::addCompanion(StringRef ending, StringRef contents,
                                 function_ref<bool(StringRef)> isOurs) {
  if (OutputFiles::isStream(options.path))
    return llvm::Error::success();
  std::string companion = getPathBeside(path::stem(options.path) + ending);
  if (llvm::Error error = checkSideFile(companion, isOurs, "pick another -o"))
    return error;
  return files.add(companion, contents);
}
