// Makes the module of a model: its function, the symbols of its inputs, and its signature.
#pragma once

#include "frontends/Builder/Control/Datum.h"
#include "frontends/Builder/Core/Builder.h"
#include "frontends/Builder/Model/ImportOptions.h"
#include "mlir/IR/OwningOpRef.h"

namespace tensorc {

class ModelBuilder {
public:
  explicit ModelBuilder(MLIRContext &context);

  Builder &getBuilder() { return b; }

  /// Changes the inputs' axes as `options` says.
  LogicalResult applyOptions(std::vector<Port> &ports, const ImportOptions &options);
  /// Declares the inputs. Axes that are tied get one symbol.
  FailureOr<Data> addInputs(std::vector<Port> ports);
  /// Does both, for plain tensors.
  FailureOr<Tensors> addInputs(std::vector<Port> ports, const ImportOptions &options);

  /// Returns `outputs` from the function, and drops what they do not need.
  OwningOpRef<ModuleOp> finish(ArrayRef<std::string> names, ArrayRef<Tensor> outputs,
                               ArrayRef<State> states = {});
  /// The same for any values, with their declarations. Null after an error in the builder.
  OwningOpRef<ModuleOp> finish(std::vector<Port> ports, ArrayRef<Datum> outputs);

  /// Emits the builder's error as a diagnostic, and returns null.
  OwningOpRef<ModuleOp> reportError();

private:
  FailureOr<Tensor> addArgument(const Port &port);
  Axis describeAxis(const Dim &size) const;
  void addResult(StringRef name, const Tensor &tensor);
  OwningOpRef<ModuleOp> finishFunction();

  OwningOpRef<ModuleOp> module;
  Block &entry;
  Builder b;
  Signature signature;
  /// The symbols of the named axes, by name and group.
  std::map<std::string, std::map<int64_t, Dim>> symbols;
  SmallVector<Value> results;
};

/// Prints as `'a', 'b'`, or `none`.
std::string quoteNames(ArrayRef<std::string> names);

} // namespace tensorc
