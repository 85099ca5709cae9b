// Runs LLVM on all the CPUs of the machine. It takes most of the time of a compilation.
#pragma once

#include "compiler/Emit/Interface.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/ThreadPool.h"

namespace llvm {
class Module;
} // namespace llvm

namespace tensorc {

/// The contents of the object files of one CPU's code.
using Objects = std::vector<std::string>;

/// Object files that other threads are compiling. No thread outlives it, so the process may fork
/// afterwards.
class PendingCode {
public:
  /// Takes the module of each variant. The objects depend on it alone, not on the threads.
  PendingCode(MutableArrayRef<std::unique_ptr<llvm::Module>> modules, ArrayRef<Variant> variants);

  /// Waits for the objects of each variant. It is called once.
  std::vector<Objects> take();

private:
  /// Some functions of a module, which become one object file. An LLVM context belongs to one
  /// thread, so each part reads its functions from the module's bitcode.
  struct Part {
    std::string compile() const;

    size_t variant;
    Target target;
    std::shared_ptr<const std::string> bitcode;
    llvm::StringSet<> functions;
    std::string object;
  };
  void split(llvm::Module &module, size_t variant, const Target &target);

  std::vector<Part> parts;
  std::optional<llvm::DefaultThreadPool> pool;
};

} // namespace tensorc
