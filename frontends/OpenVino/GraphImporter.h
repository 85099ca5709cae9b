// Imports the layers of a graph, and holds what they share: the weights and the variables.
#pragma once

#include "frontends/Builder/Core/Builder.h"
#include "frontends/Builder/Model/ModelFolder.h"
#include "frontends/OpenVino/Network.h"

namespace tensorc::openvino {

/// The tensors that stand for a graph's Parameter layers.
using Arguments = DenseMap<const LayerRecord *, Tensor>;

/// What a context holds of a ReadValue's variable when a run starts.
struct Variable {
  Tensor stored;
  /// For a variable with an initial value: a bool that says that `stored` means nothing yet.
  std::optional<Tensor> isFresh;
};

class GraphImporter {
public:
  GraphImporter(Builder &b, ModelFolder &folder) : b(b), folder(folder) {}

  /// Imports `wanted` and whatever they depend on.
  FailureOr<Tensors> import(ArrayRef<Source> wanted, const Arguments &arguments);

  /// Makes `layer` the subject of new ops and errors.
  void enter(const LayerRecord &layer);

  /// Part of the `.bin` file, which is mapped on first use and lives as long as `getWeights`.
  FailureOr<ArrayRef<char>> readWeights(int64_t offset, int64_t size);
  std::shared_ptr<const void> getWeights() const { return weights; }

  /// By ReadValue layer.
  DenseMap<const LayerRecord *, Variable> variables;

private:
  Builder &b;
  ModelFolder &folder;
  std::string weightsName;
  MappedFile weights;
};

} // namespace tensorc::openvino
