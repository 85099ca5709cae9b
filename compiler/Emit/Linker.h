// Joins generated code with the embedded runtime, with no tool from the system.
#pragma once

#include "compiler/Support/Llvm.h"
#include "lld/Common/Driver.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

#include <memory>

namespace llvm {
class Module;
} // namespace llvm

namespace tensorc {

struct Output;

/// The linker rejected code of ours. Any other error from this file is the file system's.
struct LinkError : llvm::ErrorInfo<LinkError, llvm::StringError> {
  using ErrorInfo::ErrorInfo;
  static inline char ID;
};

/// One run of LLD. Its files go in the system's temporary folder, or failing that beside the
/// output.
struct Link {
  using Files = std::vector<std::unique_ptr<llvm::MemoryBuffer>>;

  /// Links `inputs`, the objects, the runtime and the platform's libraries. Gives `outputs`.
  llvm::Expected<Files> run(const Output &output, StringRef descriptor,
                            ArrayRef<std::vector<std::string>> code) const;

  lld::DriverDef driver;
  std::vector<std::string> arguments;
  /// If set, it writes a file of the weights, whose path follows `arguments`.
  std::function<void(raw_ostream &)> writeWeights;
  /// The name and the contents of each.
  std::vector<std::pair<std::string, StringRef>> inputs;
  /// The flag that takes the path of each, and its name. A flag may be an argument of its own.
  std::vector<std::pair<StringRef, std::string>> outputs;
};

/// Adds `parts` and the runtime's bitcode to `module`, and makes all but `entry` local, so that the
/// result links with any other model.
void linkIntoOneModule(llvm::Module &module, MutableArrayRef<std::unique_ptr<llvm::Module>> parts,
                       StringRef entry);

} // namespace tensorc
