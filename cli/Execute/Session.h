// Loads a compiled model into this process and runs it, through the C interface like any user.
#pragma once

#include "cli/Data/Array.h"
#include "cli/Driver/CompileFlags.h"

#include <memory>

namespace tensorc {

class Compilation;

using Ports = ArrayRef<const tensorc_port *>;

/// Whether the file is a compiled library rather than a model.
bool isLibrary(StringRef path);

/// The model in a shared library, which stays loaded for the life of the process. With
/// `mayEmulate`, one for another platform runs in a process of its own; see Remote.h.
Expected<const tensorc_model *> loadLibrary(StringRef path, bool mayEmulate = false);

/// Frees a library for this machine sooner. Its sessions must have ended.
void unloadLibrary(const tensorc_model &model);

/// Finishes a compilation that has been loaded, and loads the result. Failure has been printed.
FailureOr<const tensorc_model *> compileAndLoad(Compilation &compilation);

/// Loads a library, or compiles and loads a model. Failure has been printed.
FailureOr<const tensorc_model *> openModel(StringRef path, const CompileFlags &flags);

/// With those that have a default, which come last.
inline Ports getInputs(const tensorc_model &model) {
  return {model.inputs, model.input_count + tensorc_default_count(&model)};
}
inline Ports getOutputs(const tensorc_model &model) { return {model.outputs, model.output_count}; }

inline ArrayRef<tensorc_axis> getAxes(const tensorc_port &port) {
  return {port.axes, static_cast<size_t>(port.rank)};
}

/// Such as `'ids', 'mask'`.
std::string formatNames(Ports ports);

class Session {
public:
  static Expected<Session> create(const tensorc_model &model, int64_t threads, uint64_t seed);

  const tensorc_model &getModel() const { return *model; }
  tensorc_context_info getInfo() const;

  /// `inputs` are in the model's order. Gives the seconds that the call took.
  Expected<double> run(ArrayRef<Array> inputs);
  /// Copies of the last run's results.
  std::vector<Array> getResults() const;

  /// Makes the checks that depend on shapes alone.
  Error checkShapes(ArrayRef<tensorc_tensor> inputs);
  void resetState();

private:
  Session(const tensorc_model &model, tensorc_context *context)
      : model(&model), context(context, tensorc_context_destroy) {}
  Error toError(tensorc_status status) const;

  const tensorc_model *model;
  std::unique_ptr<tensorc_context, void (*)(tensorc_context *)> context;
  std::vector<tensorc_tensor> outputs;
};

} // namespace tensorc
