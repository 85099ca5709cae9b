#include "compiler/Emit/Emit.h"

#include "compiler/Dialect/Attributes.h"
#include "compiler/Emit/Codegen.h"
#include "compiler/Emit/Format/ObjectFormat.h"
#include "compiler/Emit/Linker.h"
#include "compiler/Emit/Output.h"
#include "compiler/Emit/Parts.h"
#include "compiler/Emit/Targets.h"
#include "compiler/Support/Refusal.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Module.h"
#include "llvm/Object/ArchiveWriter.h"
#include "llvm/Target/TargetMachine.h"

#include <map>

using namespace tensorc;

/// Ends NAME.weights, which has nothing else to be known by.
static constexpr StringLiteral weightsMark = "\ncompiled by tensorc\n";

namespace {
class Emitter : Output {
public:
  Emitter(Interface interface, const EmitOptions &options)
      : Output{std::move(interface), options} {}

  LogicalResult addVariants(ArrayRef<ModuleOp> modules);
  llvm::Error write();

private:
  llvm::Error writeSharedLibrary();
  llvm::Error writeObject(OutputFiles &destination);
  llvm::Error writeStaticLibrary();
  llvm::Error writeText();

  /// The whole model and its runtime, optimised.
  std::unique_ptr<llvm::Module> buildOneModule();
  const ObjectFormat &getFormat() const { return getPlatform().format; }

  llvm::LLVMContext context;
  /// One for each of the interface's variants.
  SmallVector<std::unique_ptr<llvm::Module>> code;
};
} // namespace

static int countRequiredFeatures(ModuleOp module) {
  int count = 0;
  for (uint32_t word : getRequiredFeatures(readTarget(module)))
    count += llvm::popcount(word);
  return count;
}

LogicalResult Emitter::addVariants(ArrayRef<ModuleOp> modules) {
  std::multimap<int, ModuleOp, std::greater<>> byDemands;
  for (ModuleOp module : modules) {
    if (std::string triple = readTarget(module).triple; !Platform::find(triple))
      return refuse(module.getLoc()) << "unknown target '" << triple << "'";
    byDemands.emplace(countRequiredFeatures(module), module);
  }
  for (auto [index, module] : llvm::enumerate(llvm::make_second_range(byDemands))) {
    Variant &variant = interface.variants.emplace_back(readTarget(module));
    FailureOr<SmallVector<WeightRange>> ranges = weights.extractFrom(module);
    if (failed(ranges))
      return failure();
    variant.usualWeights = *ranges;
    code.push_back(
        translate(module, context, index > 0 ? "." + std::to_string(index) : "", variant));
    if (!code.back())
      return failure();
  }
  interface.weightBytes = weights.getSize();
  interface.cpus = llvm::join(
      llvm::map_to_vector(interface.variants, [](Variant &variant) { return variant.target.cpu; }),
      ",");
  baseline = getBaseline(interface.variants.front().target);
  return getPlatform().checkWeightBytes(modules.front()->getLoc(), weights.getSize());
}

std::unique_ptr<llvm::Module> Emitter::buildOneModule() {
  for (auto [module, variant] : llvm::zip_equal(code, interface.variants))
    optimize(*module, *createTargetMachine(variant.target));
  std::unique_ptr<llvm::Module> module = describe(context);
  linkIntoOneModule(*module, code, interface.getEntrySymbol());
  return module;
}

llvm::Error Emitter::writeSharedLibrary() {
  PendingCode pending(code, interface.variants);
  return getFormat().writeLibrary(*this, pending);
}

llvm::Error Emitter::writeObject(OutputFiles &destination) {
  std::string object = generateCode(*buildOneModule(), *createTargetMachine(baseline),
                                    llvm::CodeGenFileType::ObjectFile);
  return destination.add(
      options.path, [&](raw_ostream &os) { return getFormat().writeObject(*this, object, os); });
}

llvm::Error Emitter::writeStaticLibrary() {
  if (OutputFiles::isStream(options.path))
    return llvm::createStringError("a static library must be written to a file");
  // The member is mapped from a file, since it may be too large for the heap.
  OutputFiles uncommitted;
  if (llvm::Error error = writeObject(uncommitted))
    return error;
  llvm::Expected<llvm::NewArchiveMember> member =
      llvm::NewArchiveMember::getFile(uncommitted.getLastTemporaryPath(), /*Deterministic=*/true);
  if (!member)
    return member.takeError();
  std::string memberName = interface.prefix + ".o";
  member->MemberName = memberName;
  return files.add(options.path, [&](raw_ostream &os) {
    return llvm::writeArchiveToStream(os, *member, llvm::SymtabWritingMode::NormalSymtab,
                                      getFormat().traits.archiveKind, /*Deterministic=*/true,
                                      /*Thin=*/false);
  });
}

llvm::Error Emitter::writeText() {
  std::string weightsFile = weights.getSize() > 0 ? interface.name + ".weights" : "";
  // The assembler would read the side file while printing, so it is named in the text alone.
  std::string section = getFormat().printWeightsSection(*this, weightsFile);
  if (!weightsFile.empty() && !section.empty() && !OutputFiles::isStream(options.path)) {
    std::string path = getPathBeside(weightsFile);
    if (llvm::Error error =
            checkSideFile(path, [](StringRef bytes) { return bytes.ends_with(weightsMark); }))
      return error;
    if (llvm::Error error = files.add(path, [&](raw_ostream &os) {
          weights.write(os);
          os << weightsMark;
          return llvm::Error::success();
        }))
      return error;
  }
  std::unique_ptr<llvm::Module> module = buildOneModule();
  module->setModuleInlineAsm(options.kind == EmitKind::Llvm ? section : "");
  return files.add(options.path, [&](raw_ostream &os) {
    if (options.kind == EmitKind::Llvm) {
      module->print(os, nullptr);
      return llvm::Error::success();
    }
    // An Arm assembler takes only the extensions that it is told of, and each CPU uses its own.
    if (baseline.isArm())
      os << ".arch armv9.4-a+sve2+fp16fml\n";
    os << generateCode(*module, *createTargetMachine(baseline), llvm::CodeGenFileType::AssemblyFile)
       << section;
    return llvm::Error::success();
  });
}

llvm::Error Emitter::write() {
  bool hasHeader = !OutputFiles::isStream(options.path) &&
                   (options.kind != EmitKind::Shared || getFormat().traits.isCalledFromC);
  std::string header = getPathBeside(interface.name + ".h");
  if (hasHeader)
    if (llvm::Error error = checkSideFile(header, isPrintedHeader))
      return error;
  llvm::Error error = options.kind == EmitKind::Shared   ? writeSharedLibrary()
                      : options.kind == EmitKind::Static ? writeStaticLibrary()
                      : options.kind == EmitKind::Object ? writeObject(files)
                                                         : writeText();
  if (!error && hasHeader)
    error = files.add(header, printHeader(interface));
  return error ? std::move(error) : files.commit();
}

LogicalResult tensorc::emit(ArrayRef<ModuleOp> modules, const EmitOptions &options) {
  ModuleOp first = modules.front();
  FailureOr<Interface> interface = Interface::get(first, options);
  if (failed(interface))
    return failure();
  Emitter emitter(std::move(*interface), options);
  if (failed(emitter.addVariants(modules)))
    return failure();
  llvm::Error error = emitter.write();
  if (!error)
    return success();
  Location loc = UnknownLoc::get(first.getContext());
  InFlightDiagnostic message = error.isA<LinkError>() ? emitError(loc) : refuse(loc);
  return message << toString(std::move(error));
}

StringRef tensorc::getVersion() { return TENSORC_VERSION; }
