// Makes the module of a model: its function, the symbols of its inputs, and its signature.
#pragma once

#include "frontends/Builder/Core/Builder.h"
#include "frontends/Builder/Model/ImportOptions.h"
#include "mlir/IR/OwningOpRef.h"

namespace tensorc {

class ModelBuilder {
public:
  explicit ModelBuilder(MLIRContext &context);

  Builder &getBuilder() { return b; }

  /// Declares the inputs, as `options` changes them. Axes that share a name get one symbol.
  FailureOr<Tensors> addInputs(std::vector<Port> ports, const ImportOptions &options);

  /// Returns `outputs` from the function, and drops what they do not need.
  OwningOpRef<ModuleOp> finish(ArrayRef<std::string> names, ArrayRef<Tensor> outputs,
                               ArrayRef<State> states = {});

  /// Emits the builder's error as a diagnostic, and returns null.
  OwningOpRef<ModuleOp> reportError();

private:
  OwningOpRef<ModuleOp> module;
  Block &entry;
  Builder b;
  Signature signature;
};

/// Prints as `'a', 'b'`, or `none`.
std::string quoteNames(ArrayRef<std::string> names);

} // namespace tensorc
