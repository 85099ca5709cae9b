// WebAssembly: NAME.wasm, the loader NAME.mjs, and its types in NAME.d.mts.
//
// NAME.wasm is the module for the least demanding CPU, and then custom sections for the loader:
//
//   tensorc.code      a whole module for each other CPU, since an engine takes all of one or
//   nothing tensorc.model     JSON: the ports, and where in memory the weights belong
//   tensorc.weights   last, so that they stream into memory while the engine sees none of them

#include "llvm/Object/Wasm.h"
#include "compiler/Emit/Format/JavaScript.h"
#include "compiler/Emit/Format/ObjectFormat.h"
#include "compiler/Emit/Linker.h"
#include "compiler/Emit/Output.h"
#include "compiler/Emit/Parts.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/GlobalVariable.h"
#include "llvm/Support/LEB128.h"
#include "llvm/Support/Path.h"

LLD_HAS_DRIVER(wasm)

using namespace tensorc;

/// Memory holds the stack, which traps if it overflows; the weights; the module's data; the heap.
static constexpr uint64_t weightsAddress = 1 << 20;
static constexpr StringLiteral modelSection = "tensorc.model";

namespace {
class WasmFormat : public ObjectFormat {
public:
  WasmFormat()
      : ObjectFormat({"", ".wasm", llvm::file_magic::wasm_object, llvm::object::Archive::K_GNU, "",
                      /*isCalledFromC=*/false}) {}

  llvm::Error writeLibrary(Output &output, PendingCode &code) const override;
  llvm::Expected<LibraryImage> readLibrary(llvm::MemoryBufferRef file) const override;
};
} // namespace

static void placeWeights(llvm::GlobalVariable &weights) {
  auto *address =
      llvm::ConstantInt::get(llvm::Type::getInt32Ty(weights.getContext()), weightsAddress);
  weights.replaceAllUsesWith(llvm::ConstantExpr::getIntToPtr(address, weights.getType()));
  weights.eraseFromParent();
}

static void beginCustomSection(raw_ostream &os, StringRef name, uint64_t bytes) {
  os << char(llvm::wasm::WASM_SEC_CUSTOM);
  llvm::encodeULEB128(llvm::getULEB128Size(name.size()) + name.size() + bytes, os);
  llvm::encodeULEB128(name.size(), os);
  os << name;
}

static void writeCustomSection(raw_ostream &os, StringRef name, StringRef contents) {
  beginCustomSection(os, name, contents.size());
  os << contents;
}

llvm::Error WasmFormat::writeLibrary(Output &output, PendingCode &code) const {
  Link link = {
      .driver = {lld::Wasm, &lld::wasm::link},
      .arguments = {"wasm-ld", "--no-entry", "--stack-first", "-z",
                    "stack-size=" + std::to_string(weightsAddress),
                    "--global-base=" + std::to_string(weightsAddress + output.weights.getSize()),
                    "--strip-all", "--keep-section=name", "--fatal-warnings", "--threads=1"},
      .outputs = {{"-o", "model.wasm"}}};
  // This saves a twentieth of the code, but LLD then writes addresses past 2 GB wrongly.
  if (output.weights.getSize() < 1 << 30)
    link.arguments.emplace_back("--compress-relocations");
  Link::Files modules;
  for (auto [variant, objects] : llvm::zip_equal(output.interface.variants, code.take())) {
    auto linked = link.run(output, output.compileDescriptor(variant, placeWeights), objects);
    if (!linked)
      return linked.takeError();
    modules.push_back(std::move(linked->front()));
  }
  auto write = [&](raw_ostream &os) {
    os << modules.back()->getBuffer();
    for (const auto &module : ArrayRef(modules).drop_back())
      writeCustomSection(os, "tensorc.code", module->getBuffer());
    writeCustomSection(os, modelSection, describeForLoader(output.interface, weightsAddress));
    beginCustomSection(os, "tensorc.weights", output.weights.getSize());
    output.weights.write(os);
    return llvm::Error::success();
  };
  if (llvm::Error error = output.files.add(output.options.path, write))
    return error;
  std::string loader = printLoader(llvm::sys::path::filename(output.options.path));
  if (llvm::Error error = output.addCompanion(".mjs", loader, isPrintedJavaScript))
    return error;
  return output.addCompanion(".d.mts", printTypes(output.interface), isPrintedJavaScript);
}

llvm::Expected<LibraryImage> WasmFormat::readLibrary(llvm::MemoryBufferRef file) const {
  auto library = llvm::object::ObjectFile::createWasmObjectFile(file);
  if (!library)
    return library.takeError();
  LibraryImage image = {.pointerBytes = 4};
  for (const llvm::object::SectionRef &section : (*library)->sections())
    image.isMadeByTensorc |= (*library)->getWasmSection(section).Name == modelSection;
  for (const llvm::object::WasmSegment &segment : (*library)->dataSegments())
    image.segments[static_cast<uint32_t>(segment.Data.Offset.Inst.Value.Int32)] =
        llvm::toStringRef(segment.Data.Content);
  return image;
}

const ObjectFormat &tensorc::getWasm() {
  static const WasmFormat format;
  return format;
}
