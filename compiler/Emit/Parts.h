// Runs LLVM on all the CPUs of the machine. It takes most of the time of a compilation.
#pragma once

#include "compiler/Target/Target.h"
#include "llvm/ADT/StringSet.h"

namespace llvm {
class Module;
} // namespace llvm

namespace tensorc {

/// Some functions of a module, which become one object file. An LLVM context belongs to one thread,
/// so each part reads its functions from the module's bitcode.
struct Part {
  std::shared_ptr<const std::string> bitcode;
  llvm::StringSet<> functions;
  Target target;
};

/// The parts depend on the module alone, so the library does not depend on the number of threads.
std::vector<Part> splitIntoParts(std::unique_ptr<llvm::Module> module, const Target &target);

/// The object file of each part. No thread outlives the call, so the process may fork afterwards.
std::vector<std::string> compileParts(ArrayRef<Part> parts);

} // namespace tensorc
