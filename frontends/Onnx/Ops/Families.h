// Each file of this folder decodes one family of ops. OpTable.cpp calls them all.
#pragma once

#include "frontends/Onnx/OpTable.h"

namespace tensorc {

void addConstantOps(OpTable &ops);
void addControlOps(OpTable &ops);
void addElementwiseOps(OpTable &ops);
void addLayoutOps(OpTable &ops);
void addMatmulOps(OpTable &ops);
void addNormalizeOps(OpTable &ops);
void addReduceOps(OpTable &ops);
void addSequenceOps(OpTable &ops);
void addWindowOps(OpTable &ops);

struct Window;
/// Reads `strides`, `dilations`, `pads`, `auto_pad` and `ceil_mode`.
Window readWindow(Node &node);

} // namespace tensorc
