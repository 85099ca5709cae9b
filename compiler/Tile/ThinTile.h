// A product of two activations that has only a few rows, as attention has for one token.
#pragma once

#include "compiler/Tile/Operands.h"

namespace tensorc {

/// With fewer rows than this, packing B costs more than it saves.
inline constexpr int64_t thinRowLimit = 9;

/// Emits one tile of it, with its epilogue if it has one.
void emitThinTile(const Contraction &c, Task &task, const Tile &tile, Operands &operands);

} // namespace tensorc
