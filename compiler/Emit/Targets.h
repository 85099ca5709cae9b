// What the back end needs to know about a target, beyond its description.
#pragma once

#include "compiler/Target/Target.h"
#include "tensorc/abi.h"

#include <array>
#include <memory>

namespace llvm {
class TargetMachine;
} // namespace llvm

namespace tensorc {

/// The bits that a CPU must report in order to run code for `target`.
using FeatureWords = std::array<uint32_t, TENSORC_FEATURE_WORDS>;
FeatureWords getRequiredFeatures(const Target &target);

/// The CPU to name to LLVM, which has none for each set of WebAssembly's features.
StringRef getCodegenCpu(const Target &target);

/// The features to give LLVM with the target's CPU: every extension is off that the runtime cannot
/// check. The CPU's name then adds only its tuning.
std::string getCodegenFeatures(const Target &target);

/// The oldest CPU of the target's platform.
Target getBaseline(const Target &target);

/// A code generator for a supported triple. A function's attributes override its CPU and features.
std::unique_ptr<llvm::TargetMachine> createTargetMachine(const Target &target);

} // namespace tensorc
