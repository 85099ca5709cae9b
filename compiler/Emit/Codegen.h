// LLVM's optimiser and code generator, set up for kernels that arrive vectorised and unrolled.
#pragma once

#include "compiler/Emit/Interface.h"
#include "llvm/Support/CodeGen.h"

namespace tensorc {

/// Translates one variant's module and inlines its helpers. Every symbol that it defines is hidden,
/// and ends in `suffix`. Fills in the variant's function names. Null after an error.
std::unique_ptr<llvm::Module> translate(ModuleOp module, llvm::LLVMContext &context,
                                        StringRef suffix, Variant &variant);

/// Gives a module the triple, data layout and relocation model of `target`.
void configure(llvm::Module &module, const Target &target);

void optimize(llvm::Module &module, const Target &target);

/// An object file or assembly.
std::string generateCode(llvm::Module &module, const Target &target, llvm::CodeGenFileType type);

/// Optimises and compiles a module, in parts on several threads if it is large. The objects do not
/// depend on the number of threads.
std::vector<std::string> compileInParts(llvm::Module &module, const Target &target,
                                        MLIRContext &threads);

} // namespace tensorc
