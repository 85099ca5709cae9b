#include "compiler/Emit/Targets.h"

#include "compiler/Emit/Embedded.h"
#include "compiler/Emit/Emit.h"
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

static ArrayRef<Feature> getFeatures(const Target &target) {
  return target.isArm() ? ArrayRef<Feature>(armFeatures) : ArrayRef<Feature>(x86Features);
}

Target tensorc::getBaseline(const Target &target) {
  return {target.triple, target.isArm() ? "generic" : "x86-64", target.isArm() ? "+neon" : "+sse2"};
}

bool tensorc::isSupportedTriple(StringRef triple) {
  llvm::Triple parsed(llvm::Triple::normalize(triple));
  if (getEmbeddedFile(parsed, "runtime.o").getBuffer().empty())
    return false;
  return !triple.contains('-') ||
         (parsed.isOSLinux() &&
          (!parsed.hasEnvironment() || parsed.getEnvironment() == llvm::Triple::GNU));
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
  });
  std::string error;
  const llvm::Target *backEnd =
      llvm::TargetRegistry::lookupTarget(llvm::Triple(target.triple), error);
  assert(backEnd && "the triple must be a supported one");
  return *backEnd;
}

static std::unique_ptr<llvm::MCSubtargetInfo> describeCpu(const Target &target,
                                                          StringRef features = "") {
  return std::unique_ptr<llvm::MCSubtargetInfo>(
      getBackEnd(target).createMCSubtargetInfo(llvm::Triple(target.triple), target.cpu, features));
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
  // Thread-local variables then need no symbol of the dynamic loader.
  options.EnableTLSDESC = true;
  options.MCOptions.AsmVerbose = true;
  return std::unique_ptr<llvm::TargetMachine>(getBackEnd(target).createTargetMachine(
      llvm::Triple(target.triple), target.cpu, getCodegenFeatures(target), options,
      llvm::Reloc::PIC_));
}

static SmallVector<StringRef> listCpus(const Target &target) {
  SmallVector<StringRef> names;
  if (target.isArm()) {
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
  llvm::Triple host(llvm::sys::getProcessTriple());
  if (triple.empty())
    triple = host.getArchName();
  if (!isSupportedTriple(triple)) {
    auto valid = llvm::filter_to_vector(
        SmallVector<StringRef>{"x86_64-linux-gnu", "aarch64-linux-gnu"}, isSupportedTriple);
    return emitError(loc) << "unknown target '" << triple << "'; the valid ones are "
                          << llvm::join(valid, ", ");
  }
  llvm::Triple::ArchType arch = llvm::Triple(llvm::Triple::normalize(triple)).getArch();
  Target baseline =
      getBaseline({.triple = (llvm::Triple::getArchTypeName(arch) + "-unknown-linux-gnu").str()});
  bool isHost = arch == host.getArch();

  SetVector<StringRef> names(cpus.begin(), cpus.end());
  if (names.empty())
    names.insert(isHost ? StringRef("native") : StringRef(baseline.cpu));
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
      setFeatures(target, {});
    } else {
      return emitError(loc) << "unknown CPU '" << name << "' for " << triple
                            << "; the valid ones are " << (isHost ? "native, " : "")
                            << llvm::join(valid, ", ");
    }
  }
  return targets;
}
