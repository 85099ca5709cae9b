// What is being written, as the back end shares it with an object format.
#pragma once

#include "compiler/Emit/Interface.h"
#include "compiler/Emit/OutputFiles.h"
#include "compiler/Emit/Platform.h"
#include "compiler/Emit/Weights.h"

namespace llvm {
class GlobalVariable;
} // namespace llvm

namespace tensorc {

struct Output {
  const Platform &getPlatform() const { return Platform::of(baseline); }

  /// A module with the descriptor, which defines the weights or a placeholder for them.
  std::unique_ptr<llvm::Module> describe(llvm::LLVMContext &context) const;
  /// The object file of a descriptor for these variants. `place` says where the weights are, which
  /// it only declares.
  std::string compileDescriptor(ArrayRef<Variant> variants,
                                function_ref<void(llvm::GlobalVariable &)> place) const;

  std::string getPathBeside(const Twine &name) const;
  /// An error if writing `path` would replace the output, or a file that `isOurs` does not know.
  llvm::Error checkSideFile(StringRef path, function_ref<bool(StringRef)> isOurs,
                            StringRef advice = "pick another --name") const;
  /// Adds a file that has the output's name with another ending, unless the output is a stream.
  llvm::Error addCompanion(StringRef ending, StringRef contents,
                           function_ref<bool(StringRef)> isOurs);

  Interface interface;
  const EmitOptions &options;
  Target baseline;
  WeightSection weights;
  OutputFiles files;
};

} // namespace tensorc
