#include "compiler/Dialect/Text.h"

#define GET_OP_CLASSES
#include "compiler/Dialect/TextOps.cpp.inc"
