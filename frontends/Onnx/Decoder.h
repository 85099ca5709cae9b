// Rewrites a language model's graph for generating text: `--stateful` and `--last-logits`.
#pragma once

#include "compiler/Support/Signature.h"
#include "llvm/Support/Error.h"

namespace onnx {
class ModelProto;
} // namespace onnx

namespace tensorc {

/// An input, and the output that is its value in the next run.
struct StatePair {
  std::string input, output;
};

/// Pairs each `past` input with its `present` output, and computes from those the inputs that only
/// count tokens: the attention mask, the positions, and a merged decoder's choice of branch.
llvm::Expected<std::vector<StatePair>> makeStateful(onnx::ModelProto &model);

/// Makes states of the pairs, in the module that the model was then imported as.
LogicalResult declareStates(ModuleOp module, ArrayRef<StatePair> pairs);

/// Cuts the logits down to those of the last position.
llvm::Error keepLastLogits(onnx::ModelProto &model);

} // namespace tensorc
