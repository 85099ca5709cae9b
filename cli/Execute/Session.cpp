#include "cli/Execute/Session.h"

#include "cli/Driver/Compilation.h"
#include "cli/Execute/LibraryFile.h"
#include "cli/Execute/Remote.h"
#include "compiler/Dialect/Attributes.h"
#include "compiler/Emit/Format/ObjectFormat.h"
#include "compiler/Emit/Platform.h"
#include "llvm/Support/FileSystem.h"

#include <chrono>
#include <dlfcn.h>

using namespace tensorc;

bool tensorc::isLibrary(StringRef path) {
  llvm::file_magic magic = llvm::file_magic::unknown;
  std::ignore = llvm::identify_magic(path, magic);
  return magic == llvm::file_magic::elf_relocatable || magic == llvm::file_magic::archive ||
         llvm::any_of(Platform::getAll(), [&](const Platform *platform) {
           const ObjectFormat::Traits &format = platform->format.traits;
           return magic == format.libraryMagic || hasEnding(path, format.ending);
         });
}

static DenseMap<const tensorc_model *, void *> loadedLibraries;

Expected<const tensorc_model *> tensorc::loadLibrary(StringRef path, bool mayEmulate) {
  // `dlopen` would crash on a truncated file, and would run the constructors of a foreign one.
  Expected<LibraryFile> file = LibraryFile::read(path);
  if (!file)
    return file.takeError();
  StringRef triple = file->getModel().target;
  const Platform *platform = Platform::find(triple);
  if (platform != &Platform::getHost()) {
    if (platform && mayEmulate)
      return loadRemotely(path, std::move(*file), *platform);
    return makeError("{0}: the library is for {1}, and this machine is {2}", path,
                     platform ? StringRef(platform->name) : triple, Platform::getHost().name);
  }
  // Without a slash, `dlopen` would search the system's folders.
  std::string name = (path.contains('/') ? "" : "./") + path.str();
  void *library = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  void *entry = library ? dlsym(library, TENSORC_ENTRY_NAME) : nullptr;
  if (!entry)
    return makeError("{0}", dlerror());
  const tensorc_model *model = reinterpret_cast<tensorc_entry>(entry)();
  loadedLibraries[model] = library;
  return model;
}

void tensorc::unloadLibrary(const tensorc_model &model) { dlclose(loadedLibraries.at(&model)); }

static FailureOr<const tensorc_model *> loadOrReport(StringRef path) {
  Expected<const tensorc_model *> model = loadLibrary(path, /*mayEmulate=*/true);
  if (!model)
    return reportError(model.takeError());
  return *model;
}

FailureOr<const tensorc_model *> tensorc::compileAndLoad(Compilation &compilation) {
  std::string triple = readTarget(compilation.getModule()).triple;
  if (failed(reportError(checkRunnable(triple))) ||
      failed(compilation.runThrough(getLastStageName())))
    return failure();
  Expected<TemporaryFolder> folder = TemporaryFolder::create();
  if (!folder)
    return reportError(folder.takeError());
  const Platform *platform = Platform::find(triple);
  std::string path =
      folder->getPath() + "/libmodel" + (platform ? platform->format.traits.ending.str() : "");
  if (failed(compilation.emit(path, EmitKind::Shared, "model")))
    return failure();
  return loadOrReport(path);
}

FailureOr<const tensorc_model *> tensorc::openModel(StringRef path, const CompileFlags &flags) {
  if (isLibrary(path))
    return loadOrReport(path);
  Compilation compilation(path, flags);
  if (failed(compilation.load()))
    return failure();
  return compileAndLoad(compilation);
}

std::string tensorc::formatNames(Ports ports) {
  auto quote = [](const tensorc_port *port) { return "'" + std::string(port->name) + "'"; };
  return ports.empty() ? "none" : llvm::join(llvm::map_range(ports, quote), ", ");
}

Expected<Session> Session::create(const tensorc_model &model, int64_t threads, uint64_t seed) {
  tensorc_options options = tensorc_default_options();
  options.threads = threads;
  options.seed = seed;
  tensorc_context *context = nullptr;
  tensorc_status status = tensorc_context_create(&model, &options, &context);
  if (status == TENSORC_UNSUPPORTED_CPU)
    return makeError("{0}: {1}", tensorc_status_string(status), model.cpus);
  if (status != TENSORC_OK)
    return makeError("{0}", tensorc_status_string(status));
  return Session(model, context);
}

Error Session::toError(tensorc_status status) const {
  if (status == TENSORC_OK)
    return Error::success();
  return makeError("{0}", tensorc_context_error(context.get()));
}

tensorc_context_info Session::getInfo() const {
  tensorc_context_info info{};
  tensorc_context_query(context.get(), &info);
  return info;
}

Expected<double> Session::run(ArrayRef<Array> inputs) {
  auto views = llvm::map_to_vector(inputs, [](const Array &input) { return input.getView(); });
  outputs.assign(model->output_count, {});
  auto start = std::chrono::steady_clock::now();
  tensorc_status status =
      tensorc_run(context.get(), views.data(), views.size(), outputs.data(), outputs.size());
  std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  if (Error error = toError(status))
    return error;
  return elapsed.count();
}

std::vector<Array> Session::getResults() const {
  std::vector<Array> results;
  for (auto [port, output] : llvm::zip_equal(getOutputs(*model), outputs)) {
    results.push_back(Array::copy(output));
    results.back().name = port->name;
  }
  return results;
}

Error Session::checkShapes(ArrayRef<tensorc_tensor> inputs) {
  std::vector<tensorc_tensor> shapes(model->output_count);
  return toError(tensorc_output_shapes(context.get(), inputs.data(), inputs.size(), shapes.data(),
                                       shapes.size()));
}

void Session::resetState() { tensorc_state_reset(context.get()); }
