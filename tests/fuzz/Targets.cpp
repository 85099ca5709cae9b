// tensorc-fuzz --target=NAME [libFuzzer's arguments]: a fuzzer for each kind of input.
//
// Any input may be refused, with a message. None may crash, and a model that imports must verify.
#include "cli/Data/Archive.h"
#include "cli/Data/ArrayFile.h"
#include "cli/Data/Npy.h"
#include "cli/Driver/Frontends.h"
#include "cli/Files.h"
#include "cli/Zoo/Cases.h"
#include "cli/Zoo/Manifest.h"
#include "compiler/Pipeline.h"
#include "mlir/IR/Verifier.h"
#include "tests/fuzz/Mutators.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

using namespace tensorc;

static void require(bool holds, const Twine &otherwise) {
  if (!holds)
    llvm::report_fatal_error(otherwise);
}

static const std::string &getScratchFolder() {
  static TemporaryFolder folder = llvm::cantFail(TemporaryFolder::create());
  return folder.getPath();
}

static std::string save(StringRef name, StringRef contents) {
  std::string path = getScratchFolder() + "/" + name.str();
  llvm::cantFail(writeFile(path, [&](raw_ostream &os) { os << contents; }));
  return path;
}

/// A context is slow to make, but never frees an attribute, so each serves a number of runs.
static MLIRContext &getContext() {
  static std::optional<MLIRContext> context;
  static int64_t runs = 0;
  if (runs++ % 1000 == 0) {
    DialectRegistry registry;
    registerDialects(registry);
    context.emplace(registry, MLIRContext::Threading::DISABLED);
  }
  return *context;
}

static void fuzzModel(StringRef name, StringRef contents, const CompileFlags &flags = {}) {
  MLIRContext &context = getContext();
  std::string message;
  ScopedDiagnosticHandler handler(&context, [&](Diagnostic &error) { message = error.str(); });
  ModelFolder folder(save(name, contents));
  if (OwningOpRef<ModuleOp> module = importModel(folder, context, flags)) {
    bool isValid = succeeded(verify(*module));
    require(isValid, "the imported module is not valid: " + message);
  } else {
    require(!message.empty(), "the model was refused without a message");
  }
  std::ignore = summarizeModel(folder.getModelPath(), context);
}

static void fuzzOpenVino(StringRef contents) {
  auto [text, weights] = contents.split('\0');
  save("model.bin", weights);
  fuzzModel("model.xml", text);
}

/// What is read must also come back from being written.
static void fuzzArrays(StringRef name, StringRef contents) {
  auto arrays = llvm::expectedToOptional(readArrays(save(name, contents)));
  for (const Array &array : arrays.value_or(std::vector<Array>())) {
    std::string written;
    llvm::raw_string_ostream os(written);
    printNpy(array, os);
    std::optional<Array> again = llvm::expectedToOptional(parseNpy(written));
    require(again && again->shape == array.shape && again->bytes == array.bytes,
            "an array changed when it was written");
    if (array.size() > 0)
      array.formatElement(array.size() - 1);
  }
}

static void fuzzArchive(StringRef contents) {
  std::string parent = getScratchFolder() + "/parent";
  std::string folder = parent + "/unpacked";
  if (!llvm::errorToBool(unpackArchive(save("cases.tar", contents), folder)))
    llvm::consumeError(findCases(folder).takeError());
  if (auto entries = llvm::expectedToOptional(listFolder(parent)))
    require(entries->size() <= 1, "a member was written outside the folder");
  std::ignore = llvm::sys::fs::remove_directories(parent);
}

static void fuzzManifest(StringRef contents) {
  if (auto manifest = llvm::expectedToOptional(Manifest::read(save("manifest.txt", contents))))
    for (StringRef name : {"a", "fp16/near", "my model"})
      manifest->apply(name, {});
}

/// Each line is a flag, without its dashes, and a value.
static void fuzzShapeFlags(StringRef contents) {
  CompileFlags flags;
  for (StringRef line : llvm::split(contents, '\n')) {
    if (line.consume_front("dim "))
      flags.dims.push_back(line.str());
    else if (line.consume_front("shape "))
      flags.shapes.push_back(line.str());
    else if (line.consume_front("output "))
      flags.outputs.push_back(line.str());
    else if (line.consume_front("batch "))
      flags.batch = line;
    else if (line.consume_front("vmap "))
      flags.vmaps.push_back({line.str()});
    else if (line.consume_front("vmap-out "))
      (flags.vmaps.empty() ? flags.batchOutputs : flags.vmaps.back().outputs) = line;
  }
  fuzzModel("model.onnxtxt", R"(
      <ir_version: 10, opset_import: ["" : 21]>
      g (float[1, n, 3] x, float[seq, 1] w) => (float[] y) {
        h = Add(x, w)
        both = Concat<axis = -1>(h, h)
        y = Flatten(both)
      })",
            flags);
}

namespace {
struct FuzzTarget {
  StringLiteral name;
  void (*run)(StringRef contents);
  /// Without one, and now and then with one, libFuzzer changes bytes.
  std::string (*mutate)(StringRef contents, Dice &dice) = nullptr;
};
} // namespace

static constexpr FuzzTarget targets[] = {
    {"archive", fuzzArchive},
    {"flags", fuzzShapeFlags},
    {"manifest", fuzzManifest},
    {"npy", [](StringRef contents) { fuzzArrays("array.npy", contents); }},
    {"npz", [](StringRef contents) { fuzzArrays("arrays.npz", contents); }},
    {"onnx", [](StringRef contents) { fuzzModel("model.onnx", contents); }, mutateOnnx},
    {"onnxtxt", [](StringRef contents) { fuzzModel("model.onnxtxt", contents); }},
    {"openvino", fuzzOpenVino, mutateOpenVino},
    {"pb", [](StringRef contents) { fuzzArrays("tensor.pb", contents); }}};
static const FuzzTarget *chosen = nullptr;

extern "C" int LLVMFuzzerInitialize(int *argc, char ***argv) {
  for (StringRef argument : ArrayRef(*argv, *argc))
    for (const FuzzTarget &target : targets)
      if (argument == "--target=" + target.name.str())
        chosen = &target;
  if (chosen)
    return 0;
  auto names = llvm::map_range(targets, [](const FuzzTarget &target) { return target.name; });
  llvm::errs() << "--target= must name one of " << llvm::join(names, ", ") << "\n";
  std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  chosen->run(StringRef(data, size));
  return 0;
}

extern "C" size_t LLVMFuzzerMutate(char *data, size_t size, size_t capacity);

extern "C" size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t capacity, unsigned seed) {
  Dice dice(seed);
  std::string changed =
      chosen->mutate && dice.roll(10) > 0 ? chosen->mutate({data, size}, dice) : "";
  if (changed.empty() || changed.size() > capacity)
    return LLVMFuzzerMutate(data, size, capacity);
  return llvm::copy(changed, data) - data;
}
