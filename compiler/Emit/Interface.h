// What a library tells its callers and its runtime about the model.
#pragma once

#include "compiler/Emit/Emit.h"
#include "compiler/Emit/Weights.h"
#include "compiler/Support/Signature.h"

#include <memory>

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace tensorc {

/// An argument or result of the generated code, with a `TENSORC_ROLE_*` and an index as in abi.h.
struct Binding {
  Port port;
  int32_t role;
  int32_t index;
  bool isExtended = false;
};

/// The model's code for one CPU, and the names of its two functions.
struct Variant {
  Target target;
  std::string run, shapes;
  SmallVector<WeightRange> usualWeights;
};

struct Interface {
  std::string name;
  std::string flags;
  /// Starts every symbol that the output defines.
  std::string prefix;
  std::vector<Binding> arguments, results;
  /// In the order in which the runtime tries them.
  std::vector<Variant> variants;
  /// The names of the CPUs that the library has code for, with commas.
  std::string cpus;
  uint64_t weightBytes = 0;
  /// As in the Signature.
  std::vector<Port> adaptedInputs, adaptedOutputs;
  SmallVector<StringRef, 0> strings;

  /// Leaves the variants and the weights to the caller. Fails for what the C API cannot express.
  static FailureOr<Interface> get(ModuleOp module, const EmitOptions &options);

  /// Whether the model is a `tensorc_adapted`.
  bool isAdapted() const { return !adaptedOutputs.empty(); }

  /// The ports of the generated code.
  SmallVector<const Port *> getInputs() const;
  SmallVector<const Port *> getOutputs() const;
  SmallVector<const Port *> getStates() const;
  /// Those that the user sees.
  SmallVector<const Port *> getUserInputs() const;
  SmallVector<const Port *> getUserOutputs() const;

  std::string getEntrySymbol() const { return prefix + "_model"; }
  std::string getWeightsSymbol() const { return prefix + "_weights"; }
};

/// The text of NAME.h.
std::string printHeader(const Interface &interface);
/// Whether `text` starts and ends as a header of any release does.
bool isPrintedHeader(StringRef text);

/// A module with the `tensorc_program` and the functions that return it. It declares the weights.
std::unique_ptr<llvm::Module> buildDescriptor(llvm::LLVMContext &context,
                                              const Interface &interface, EmitKind kind);

} // namespace tensorc
