// LLVM's optimiser and code generator, set up for kernels that arrive vectorised and unrolled.
#pragma once

#include "compiler/Emit/Interface.h"
#include "llvm/Support/CodeGen.h"

namespace llvm {
class Function;
class TargetMachine;
} // namespace llvm

namespace tensorc {

/// Translates one variant's module and inlines its helpers. Every symbol that it defines is hidden,
/// and ends in `suffix`. Fills in the variant's function names. Null after an error.
std::unique_ptr<llvm::Module> translate(ModuleOp module, llvm::LLVMContext &context,
                                        StringRef suffix, Variant &variant);

/// Gives a module the triple, data layout and relocation model of `target`.
void configure(llvm::Module &module, const Target &target);

/// Makes a function visible to the other objects of its library, and to nothing else.
void hide(llvm::Function &function);

/// May lower the effort of `machine`, for a module that holds only long host code.
void optimize(llvm::Module &module, llvm::TargetMachine &machine);

/// An object file or assembly.
std::string generateCode(llvm::Module &module, llvm::TargetMachine &machine,
                         llvm::CodeGenFileType type);

} // namespace tensorc
