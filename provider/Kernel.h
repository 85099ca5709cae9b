// Runs a compiled piece as one node of ONNX Runtime's graph.
#pragma once

#include "provider/Compiler.h"

#include <map>
#include <mutex>

namespace tensorc::provider {

/// Whether a run may bring shapes that depart from the declarations, which ONNX Runtime allows for
/// axes that share a name and for all values inside the graph. The piece may then have to be
/// compiled again, and so its node must be given the constants too.
bool mayNeedVariants(const Piece &piece);

class Kernel {
public:
  Kernel(Ort::ConstNode node, Source source, Library library, const Options &options);
  ~Kernel();

  /// Threads may call this at once.
  void run(OrtKernelContext *call);

private:
  class Variant;

  /// Null if the inputs keep to their declarations.
  Variant *findVariant(Ort::KernelContext call);

  Source source;
  Options options;
  /// The node's ports, by name.
  std::unordered_map<std::string, size_t> inputIndices, outputIndices;
  std::unique_ptr<Variant> declared;
  std::mutex variantsMutex;
  /// By the sizes that they were compiled for.
  std::map<std::vector<std::vector<int64_t>>, std::unique_ptr<Variant>> variants;
};

} // namespace tensorc::provider
