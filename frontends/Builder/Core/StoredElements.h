// Turns the elements that a file stores into those of a constant, which have a byte each at least.
#pragma once

#include "compiler/Support/Llvm.h"
#include "llvm/ADT/ArrayRef.h"

namespace tensorc {

/// The bits that an element takes in a file. A bool takes a byte.
unsigned getStoredBits(Type elementType);

/// Whether the stored bytes cannot serve as they are: they are packed, or are bools.
bool needsUnpacking(Type elementType);

/// Gives each element a byte, and makes each bool 0 or 1. The low bits of a byte come first.
void unpackElements(ArrayRef<char> stored, Type elementType, MutableArrayRef<char> elements);

} // namespace tensorc
