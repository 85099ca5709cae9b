#include "compiler/Emit/Emit.h"

#include "compiler/Dialect/Attributes.h"
#include "compiler/Emit/Codegen.h"
#include "compiler/Emit/Linker.h"
#include "compiler/Emit/OutputFiles.h"
#include "compiler/Emit/Parts.h"
#include "compiler/Emit/SideFiles.h"
#include "compiler/Emit/Targets.h"
#include "compiler/Emit/Weights.h"
#include "compiler/Support/Refusal.h"
#include "llvm/IR/Module.h"
#include "llvm/Object/ArchiveWriter.h"
#include "llvm/Support/Path.h"

#include <map>

using namespace tensorc;

/// Ends NAME.weights, which has nothing else to be known by.
static constexpr StringLiteral weightsMark = "\ncompiled by tensorc\n";

namespace {
class Emitter {
public:
  Emitter(Interface interface, const EmitOptions &options)
      : interface(std::move(interface)), options(options) {}

  LogicalResult addVariants(ArrayRef<ModuleOp> modules);
  llvm::Error write();

private:
  llvm::Error writeSharedLibrary();
  llvm::Error writeObject(OutputFiles &destination);
  llvm::Error writeStaticLibrary();
  llvm::Error writeText();
  llvm::Error checkSideFile(StringRef path, function_ref<bool(StringRef)> isOurs) const;

  std::unique_ptr<llvm::Module> describe();
  /// The whole model and its runtime, optimised.
  std::unique_ptr<llvm::Module> buildOneModule();
  std::string getPathBeside(const Twine &name) const;

  Interface interface;
  const EmitOptions &options;
  Target baseline;
  WeightSection weights;
  llvm::LLVMContext context;
  /// One for each of the interface's variants.
  SmallVector<std::unique_ptr<llvm::Module>> code;
  OutputFiles files;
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
    if (std::string triple = readTarget(module).triple; !isSupportedTriple(triple))
      return refuse(module.getLoc()) << "unknown target '" << triple << "'";
    byDemands.emplace(countRequiredFeatures(module), module);
  }
  for (auto [index, module] : llvm::enumerate(llvm::make_second_range(byDemands))) {
    Variant &variant = interface.variants.emplace_back(readTarget(module));
    if (failed(weights.extractFrom(module)))
      return failure();
    code.push_back(
        translate(module, context, index > 0 ? "." + std::to_string(index) : "", variant));
    if (!code.back())
      return failure();
  }
  interface.weightBytes = weights.getSize();
  baseline = getBaseline(interface.variants.front().target);
  return success();
}

std::string Emitter::getPathBeside(const Twine &name) const {
  SmallString<128> path(llvm::sys::path::parent_path(options.path));
  llvm::sys::path::append(path, name);
  return std::string(path);
}

llvm::Error Emitter::checkSideFile(StringRef path, function_ref<bool(StringRef)> isOurs) const {
  constexpr StringLiteral advice = "pick another --name";
  if (llvm::sys::path::filename(path) == llvm::sys::path::filename(options.path))
    return llvm::createStringError("the output and a file beside it would both be '" + path +
                                   "'; " + advice);
  return checkReplaceable(path, isOurs, advice);
}

std::unique_ptr<llvm::Module> Emitter::describe() {
  auto module = buildDescriptor(context, interface, options.kind);
  configure(*module, baseline);
  return module;
}

std::unique_ptr<llvm::Module> Emitter::buildOneModule() {
  for (auto [module, variant] : llvm::zip_equal(code, interface.variants))
    optimize(*module, variant.target);
  std::unique_ptr<llvm::Module> module = describe();
  linkIntoOneModule(*module, code, interface.getEntrySymbol());
  return module;
}

llvm::Error Emitter::writeSharedLibrary() {
  std::vector<std::string> objects = {
      generateCode(*describe(), baseline, llvm::CodeGenFileType::ObjectFile)};
  std::vector<Part> parts;
  for (auto [module, variant] : llvm::zip_equal(code, interface.variants))
    llvm::append_range(parts, splitIntoParts(std::move(module), variant.target));
  llvm::append_range(objects, compileParts(parts));
  llvm::Expected<std::string> library = linkSharedLibrary(objects, baseline, getPathBeside("."));
  if (!library)
    return library.takeError();
  return files.add(
      options.path, [&](raw_ostream &os) { return spliceWeights(*library, weights, os); },
      /*isExecutable=*/true);
}

llvm::Error Emitter::writeObject(OutputFiles &destination) {
  std::string object = generateCode(*buildOneModule(), baseline, llvm::CodeGenFileType::ObjectFile);
  return destination.add(options.path,
                         [&](raw_ostream &os) { return spliceWeights(object, weights, os); });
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
                                      llvm::object::Archive::K_GNU, /*Deterministic=*/true,
                                      /*Thin=*/false);
  });
}

llvm::Error Emitter::writeText() {
  std::string weightsFile = weights.getSize() > 0 ? interface.name + ".weights" : "";
  if (!weightsFile.empty() && !OutputFiles::isStream(options.path)) {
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
  // The assembler would read the side file while printing, so it is named in the text alone.
  std::string section = printWeightsSection(baseline, interface.getWeightsSymbol(), weightsFile);
  module->setModuleInlineAsm(options.kind == EmitKind::Llvm ? section : "");
  return files.add(options.path, [&](raw_ostream &os) {
    if (options.kind == EmitKind::Llvm) {
      module->print(os, nullptr);
      return llvm::Error::success();
    }
    // An Arm assembler takes only the extensions that it is told of, and each CPU uses its own.
    if (baseline.isArm())
      os << ".arch armv9.4-a+sve2+fp16fml\n";
    os << generateCode(*module, baseline, llvm::CodeGenFileType::AssemblyFile) << section;
    return llvm::Error::success();
  });
}

llvm::Error Emitter::write() {
  bool hasHeader = !OutputFiles::isStream(options.path);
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
