// Decides which nodes are ours, by compiling them.
#pragma once

#include "provider/Compiler.h"

#include <functional>

namespace tensorc::provider {

struct CompiledPiece {
  Piece piece;
  Source source;
  Library library;
};

/// Pieces of the graph that can each become one node without making a cycle. `explain` is told why
/// any other node is left out.
std::vector<CompiledPiece> partition(Ort::ConstGraph graph, const Options &options,
                                     const std::function<void(const std::string &)> &explain);

} // namespace tensorc::provider
