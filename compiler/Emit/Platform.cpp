#include "compiler/Emit/Platform.h"

#include "compiler/Dialect/Attributes.h"
#include "compiler/Emit/Embedded.h"
#include "compiler/Emit/Format/ObjectFormat.h"
#include "compiler/Support/Constants.h"
#include "compiler/Support/Refusal.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/TargetParser/Host.h"

using namespace tensorc;

static ArrayRef<Platform> getTable() {
  using enum CpuFamily;
  // These two share their weights.
  constexpr StringLiteral commonX86 = "x86-64-v2,x86-64-v3";
  constexpr StringLiteral glibc = "libm.so.6 libpthread.so.0 libc.so.6";
  constexpr uint64_t gigabyte = 1'000'000'000;
  static const Platform table[] = {
      {"x86_64-linux-gnu", "x86_64-unknown-linux-gnu", "x86_64-gnu", getElf(), X86, "x86-64",
       glibc},
      {"aarch64-linux-gnu", "aarch64-unknown-linux-gnu", "aarch64-gnu", getElf(), Arm, "generic",
       glibc},
      {"x86_64-linux-musl", "x86_64-unknown-linux-musl", "x86_64-musl", getElf(), X86, commonX86,
       "libc.so"},
      {"aarch64-linux-musl", "aarch64-unknown-linux-musl", "aarch64-musl", getElf(), Arm, "generic",
       "libc.so"},
      {"x86_64-linux-android", "x86_64-unknown-linux-android29", "x86_64-android", getAndroidElf(),
       X86, commonX86, "libm.so libc.so"},
      {"aarch64-linux-android", "aarch64-unknown-linux-android29", "aarch64-android",
       getAndroidElf(), Arm, "generic", "libm.so libc.so"},
      {"x86_64-windows", "x86_64-pc-windows-gnu", "x86_64-windows", getCoff(), X86, commonX86,
       "library.o kernel32.lib ntdll.lib ucrtbase.lib", 2 * gigabyte},
      {"arm64-apple-macos", "aarch64-apple-macos11", "aarch64-macos", getMachO(), AppleArm,
       "apple-m1", "libSystem.tbd", 4 * gigabyte},
      {"x86_64-apple-macos", "x86_64-apple-macos11", "x86_64-macos", getMachO(), X86, commonX86,
       "libSystem.tbd", 4 * gigabyte},
      {"wasm32", "wasm32-unknown-unknown", "wasm32-wasm", getWasm(), Wasm, "generic",
       "library.o printf.a libc.a builtins.a", 4 * gigabyte},
  };
  return table;
}

/// The system's name in runtime/Platforms.cmake, or an empty one.
static StringRef getSystemName(const llvm::Triple &triple) {
  if (triple.isWasm())
    return "wasm";
  if (triple.isOSWindows())
    return "windows";
  if (triple.isMacOSX())
    return "macos";
  if (triple.isAndroid())
    return "android";
  if (triple.getEnvironment() == llvm::Triple::Musl)
    return "musl";
  bool isGlibc = triple.isOSLinux() &&
                 (!triple.hasEnvironment() || triple.getEnvironment() == llvm::Triple::GNU);
  return isGlibc || !StringRef(triple.str()).contains('-') ? "gnu" : "";
}

SmallVector<const Platform *> Platform::getAll() {
  return llvm::filter_to_vector(llvm::make_pointer_range(getTable()), [](const Platform *platform) {
    return !platform->getFile("runtime.o").empty();
  });
}

const Platform *Platform::find(StringRef triple) {
  llvm::Triple parsed(llvm::Triple::normalize(triple));
  std::string folder =
      (llvm::Triple::getArchTypeName(parsed.getArch()) + "-" + getSystemName(parsed)).str();
  for (const Platform &platform : getTable())
    if (platform.folder == folder && !parsed.isArm64e())
      return platform.getFile("runtime.o").empty() ? nullptr : &platform;
  return nullptr;
}

const Platform &Platform::getHost() {
  return *find(llvm::Triple(llvm::sys::getProcessTriple()).getArchName());
}

StringRef Platform::getFile(StringRef fileName) const {
  return getEmbeddedFile(folder + "/" + fileName).getBuffer();
}

LogicalResult Platform::checkWeightBytes(Location loc, uint64_t bytes) const {
  if (bytes <= weightLimitBytes)
    return success();
  return refuse(loc) << llvm::formatv("the model is too large for {0}: its weights take {1:f2} GB, "
                                      "and a library there holds at most {2:f0} GB",
                                      name, double(bytes) * 1e-9, double(weightLimitBytes) * 1e-9)
                            .str();
}

LogicalResult tensorc::checkFitsTarget(ModuleOp module) {
  const Platform *platform = Platform::find(readTarget(module).triple);
  if (!platform || platform->weightLimitBytes == UINT64_MAX)
    return success();
  DenseSet<Attribute> seen;
  uint64_t bytes = 0;
  module.walk([&](arith::ConstantOp op) {
    auto value = dyn_cast<DenseResourceElementsAttr>(op.getValue());
    if (value && !op->use_empty() && seen.insert(value).second)
      bytes += value.getNumElements() * getElementBytes(value.getElementType());
  });
  return platform->checkWeightBytes(module.getLoc(), bytes);
}
