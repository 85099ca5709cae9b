// `tensorc.text`.
#pragma once

#include "compiler/Dialect/Ops.h"

#define GET_OP_CLASSES
#include "compiler/Dialect/TextOps.h.inc"
