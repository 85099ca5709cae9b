#include "compiler/Emit/Targets.h"

#include "compiler/Emit/Emit.h"
#include "compiler/Emit/Platform.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/X86TargetParser.h"

#include <mutex>
#include <set>

using namespace tensorc;

namespace {
/// A feature by LLVM's name, and bits that a CPU sets when it has the feature.
struct Feature {
  StringLiteral name;
  int word;
  uint32_t bits;
};

/// What a `CpuFamily` is.
struct Cpus {
  StringLiteral oldest, oldestFeatures;
  /// What `--cpu all` means: the oldest, and each that has much faster code than the one before.
  StringLiteral all;
  ArrayRef<Feature> features;
  /// Empty if it has all those that LLVM lists.
  StringLiteral valid = "";
};
} // namespace

// The extensions that the runtime can check, which are the only ones that code may use. Ciphers,
// random numbers and the like are left out: virtual machines often hide them, and no model needs
// them.
static constexpr Feature x86Features[] = {
    {"sse3", TENSORC_CPUID_1_ECX, 1U << 0},
    {"ssse3", TENSORC_CPUID_1_ECX, 1U << 9},
    {"fma", TENSORC_CPUID_1_ECX, 1U << 12},
    {"sse4.1", TENSORC_CPUID_1_ECX, 1U << 19},
    {"sse4.2", TENSORC_CPUID_1_ECX, 1U << 20},
    {"movbe", TENSORC_CPUID_1_ECX, 1U << 22},
    {"popcnt", TENSORC_CPUID_1_ECX, 1U << 23},
    {"avx", TENSORC_CPUID_1_ECX, 1U << 28},
    {"avx", TENSORC_XCR0, 0x6},
    {"f16c", TENSORC_CPUID_1_ECX, 1U << 29},
    {"bmi", TENSORC_CPUID_7_EBX, 1U << 3},
    {"avx2", TENSORC_CPUID_7_EBX, 1U << 5},
    {"bmi2", TENSORC_CPUID_7_EBX, 1U << 8},
    {"avx512f", TENSORC_CPUID_7_EBX, 1U << 16},
    {"avx512f", TENSORC_XCR0, 0xe0},
    {"avx512dq", TENSORC_CPUID_7_EBX, 1U << 17},
    {"avx512ifma", TENSORC_CPUID_7_EBX, 1U << 21},
    {"avx512cd", TENSORC_CPUID_7_EBX, 1U << 28},
    {"avx512bw", TENSORC_CPUID_7_EBX, 1U << 30},
    {"avx512vl", TENSORC_CPUID_7_EBX, 1U << 31},
    {"avx512vbmi", TENSORC_CPUID_7_ECX, 1U << 1},
    {"avx512vbmi2", TENSORC_CPUID_7_ECX, 1U << 6},
    {"gfni", TENSORC_CPUID_7_ECX, 1U << 8},
    {"avx512vnni", TENSORC_CPUID_7_ECX, 1U << 11},
    {"avx512bitalg", TENSORC_CPUID_7_ECX, 1U << 12},
    {"avx512vpopcntdq", TENSORC_CPUID_7_ECX, 1U << 14},
    {"avx512fp16", TENSORC_CPUID_7_EDX, 1U << 23},
    {"avxvnni", TENSORC_CPUID_7_1_EAX, 1U << 4},
    {"avx512bf16", TENSORC_CPUID_7_1_EAX, 1U << 5},
    {"avxifma", TENSORC_CPUID_7_1_EAX, 1U << 23},
    {"avxvnniint8", TENSORC_CPUID_7_1_EDX, 1U << 4},
    {"avxneconvert", TENSORC_CPUID_7_1_EDX, 1U << 5},
    {"avxvnniint16", TENSORC_CPUID_7_1_EDX, 1U << 10},
    {"egpr", TENSORC_CPUID_7_1_EDX, 1U << 21},
    {"egpr", TENSORC_XCR0, 1U << 19},
    {"lzcnt", TENSORC_CPUID_80000001_ECX, 1U << 5},
    {"sse4a", TENSORC_CPUID_80000001_ECX, 1U << 6},
    {"xop", TENSORC_CPUID_80000001_ECX, 1U << 11},
    {"fma4", TENSORC_CPUID_80000001_ECX, 1U << 16},
    {"tbm", TENSORC_CPUID_80000001_ECX, 1U << 21},
};
static constexpr Feature armFeatures[] = {
    {"neon", TENSORC_HWCAP, 1U << 1},     {"fullfp16", TENSORC_HWCAP, 3U << 9},
    {"rdm", TENSORC_HWCAP, 1U << 12},     {"complxnum", TENSORC_HWCAP, 1U << 14},
    {"dotprod", TENSORC_HWCAP, 1U << 20}, {"sve", TENSORC_HWCAP, 1U << 22},
    {"fp16fml", TENSORC_HWCAP, 1U << 23}, {"sve2", TENSORC_HWCAP2, 1U << 1},
    {"fptoint", TENSORC_HWCAP2, 1U << 8}, {"i8mm", TENSORC_HWCAP2, 1U << 13},
    {"bf16", TENSORC_HWCAP2, 1U << 14},
};
// It is the loader that checks this one, by asking the engine whether a module is valid.
static constexpr Feature wasmFeatures[] = {{"relaxed-simd", 0, 1}};

static Cpus getCpus(const Target &target) {
  switch (Platform::of(target).cpus) {
  case CpuFamily::X86:
    return {"x86-64", "+sse2", "x86-64,x86-64-v2,x86-64-v3,x86-64-v4,cascadelake", x86Features};
  case CpuFamily::Arm:
    return {"generic", "+neon", "generic,neoverse-n1", armFeatures};
  case CpuFamily::AppleArm: // POSIX has no way to ask what a later one adds.
    return {"apple-m1",
            "+neon,+fullfp16,+rdm,+complxnum,+dotprod,+fp16fml,+fptoint",
            "apple-m1",
            {},
            "apple-m1,apple-m2,apple-m3,apple-m4,apple-m5"};
  case CpuFamily::Wasm:
    return {"generic", "+simd128", "generic,relaxed-simd", wasmFeatures, "generic,relaxed-simd"};
  }
  llvm_unreachable("every family is described");
}

static ArrayRef<Feature> getFeatures(const Target &target) { return getCpus(target).features; }

static bool isWasm(const Target &target) { return Platform::of(target).cpus == CpuFamily::Wasm; }

Target tensorc::getBaseline(const Target &target) {
  Cpus cpus = getCpus(target);
  return {target.triple, cpus.oldest.str(), cpus.oldestFeatures.str()};
}

StringRef tensorc::getCodegenCpu(const Target &target) {
  return isWasm(target) ? "generic" : StringRef(target.cpu);
}

static const llvm::Target &getBackEnd(const Target &target) {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeX86AsmParser();
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
    LLVMInitializeAArch64AsmParser();
    LLVMInitializeWebAssemblyTargetInfo();
    LLVMInitializeWebAssemblyTarget();
    LLVMInitializeWebAssemblyTargetMC();
    LLVMInitializeWebAssemblyAsmPrinter();
  });
  std::string error;
  const llvm::Target *backEnd =
      llvm::TargetRegistry::lookupTarget(llvm::Triple(target.triple), error);
  assert(backEnd && "the triple must be a supported one");
  return *backEnd;
}

static std::unique_ptr<llvm::MCSubtargetInfo> describeCpu(const Target &target,
                                                          StringRef features = "") {
  return std::unique_ptr<llvm::MCSubtargetInfo>(getBackEnd(target).createMCSubtargetInfo(
      llvm::Triple(target.triple), getCodegenCpu(target), features));
}

/// The features that some CPU adds to the baseline's instructions. The others describe speed.
static llvm::FeatureBitset findExtensions(const Target &target) {
  Target baseline = getBaseline(target);
  std::unique_ptr<llvm::MCSubtargetInfo> oldest = describeCpu(baseline, baseline.features);
  llvm::FeatureBitset everywhere = oldest->getFeatureBits(), somewhere;
  for (const llvm::SubtargetSubTypeKV &cpu : oldest->getAllProcessorDescriptions())
    somewhere |= cpu.Implies.getAsBitset();
  return oldest->SetFeatureBitsTransitively(somewhere) & ~everywhere;
}

std::string tensorc::getCodegenFeatures(const Target &target) {
  llvm::FeatureBitset extensions = findExtensions(target);
  auto checked = llvm::map_range(getFeatures(target), std::mem_fn(&Feature::name));
  std::string features = target.features;
  for (const auto &feature : describeCpu(target, target.features)->getEnabledProcessorFeatures())
    if (extensions.test(feature.Value) && !llvm::is_contained(checked, StringRef(feature.Key)))
      features += std::string(",-") + feature.Key;
  return features;
}

FeatureWords tensorc::getRequiredFeatures(const Target &target) {
  std::unique_ptr<llvm::MCSubtargetInfo> cpu = describeCpu(target, getCodegenFeatures(target));
  FeatureWords words = {};
  for (const Feature &feature : getFeatures(target))
    if (cpu->checkFeatures(("+" + feature.name).str()))
      words[feature.word] |= feature.bits;
  return words;
}

std::unique_ptr<llvm::TargetMachine> tensorc::createTargetMachine(const Target &target) {
  llvm::TargetOptions options;
  llvm::Triple triple(target.triple);
  // Thread-local variables then need no symbol of the dynamic loader. Android's has no such way.
  options.EnableTLSDESC = !triple.isAndroid();
  options.MCOptions.AsmVerbose = true;
  return std::unique_ptr<llvm::TargetMachine>(getBackEnd(target).createTargetMachine(
      triple, getCodegenCpu(target), getCodegenFeatures(target), options,
      isWasm(target) ? llvm::Reloc::Static : llvm::Reloc::PIC_));
}

static SmallVector<StringRef> listCpus(const Target &target) {
  SmallVector<StringRef> names;
  if (StringRef valid = getCpus(target).valid; !valid.empty()) {
    valid.split(names, ',');
  } else if (target.isArm()) {
    for (const auto &cpu : describeCpu(getBaseline(target))->getAllProcessorDescriptions())
      names.push_back(cpu.Key);
  } else {
    llvm::X86::fillValidCPUArchList(names, /*Only64Bit=*/true);
  }
  return names;
}

/// Spells out the features of `target.cpu`. Those that `overrides` names are as it says.
static void setFeatures(Target &target, const llvm::StringMap<bool> &overrides) {
  std::unique_ptr<llvm::MCSubtargetInfo> cpu = describeCpu(target);
  SetVector<std::string, std::vector<std::string>, std::set<std::string>> features;
  features.insert(getBaseline(target).features);
  for (const Feature &feature : getFeatures(target)) {
    std::string enabled = ("+" + feature.name).str();
    bool implied = cpu->checkFeatures(enabled);
    auto found = overrides.find(feature.name);
    if (found == overrides.end() ? implied : found->second)
      features.insert(enabled);
    else if (implied)
      features.insert(("-" + feature.name).str());
  }
  target.features = llvm::join(features, ",");
}

FailureOr<std::vector<Target>> tensorc::resolveTargets(Location loc, StringRef triple,
                                                       ArrayRef<std::string> cpus) {
  const Platform &host = Platform::getHost();
  const Platform *platform = triple.empty() ? &host : Platform::find(triple);
  if (!platform)
    return emitError(loc) << "unknown target '" << triple << "'; the valid ones are "
                          << llvm::join(
                                 llvm::map_range(Platform::getAll(), std::mem_fn(&Platform::name)),
                                 ", ");
  Target baseline = getBaseline({.triple = platform->triple.str()});
  bool isHost = llvm::Triple(platform->triple).getArch() == llvm::Triple(host.triple).getArch();

  SetVector<StringRef> names;
  if (cpus.empty())
    names.insert_range(llvm::split(platform == &host ? "native" : platform->defaultCpus, ','));
  for (StringRef cpu : cpus)
    names.insert_range(llvm::split(cpu == "all" ? getCpus(baseline).all : cpu, ','));
  SmallVector<StringRef> valid = listCpus(baseline);
  std::vector<Target> targets;
  for (StringRef name : names) {
    Target &target = targets.emplace_back(baseline);
    if (name == "native" && isHost) {
      if (StringRef cpu = llvm::sys::getHostCPUName(); llvm::is_contained(valid, cpu))
        target.cpu = cpu;
      setFeatures(target, llvm::sys::getHostCPUFeatures());
    } else if (llvm::is_contained(valid, name)) {
      target.cpu = name;
      // One of WebAssembly's is named after its feature.
      setFeatures(target, {{name, true}});
    } else {
      return emitError(loc) << "unknown CPU '" << name << "' for " << platform->name
                            << "; the valid ones are all, " << (isHost ? "native, " : "")
                            << llvm::join(valid, ", ");
    }
  }
  return targets;
}
