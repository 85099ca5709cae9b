// Reads the model's nodes back from the locations that ops carry.
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/IR/Location.h"

namespace tensorc {

/// The nodes and the places in a text that `loc` stands for, each once.
SmallVector<Location> getOrigins(Location loc);

/// The nodes that `loc` stands for, each once. A node's child location says what kind of op it is.
SmallVector<NameLoc> getNodes(Location loc);

/// Such as `MatMul, opset 17`; empty if the location does not say.
StringRef getNodeKind(NameLoc node);

/// Such as `node 'scores' (MatMul, opset 17)` or `nodes 'a', 'b' and 5 more`; empty without nodes.
std::string describeNodes(Location loc);

} // namespace tensorc
