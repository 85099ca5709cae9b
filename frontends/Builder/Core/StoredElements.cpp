#include "frontends/Builder/Core/StoredElements.h"

#include "frontends/Builder/Core/ElementType.h"

using namespace tensorc;

unsigned tensorc::getStoredBits(Type elementType) {
  return isBool(elementType) ? 8 : elementType.getIntOrFloatBitWidth();
}

bool tensorc::needsUnpacking(Type elementType) { return elementType.getIntOrFloatBitWidth() < 8; }

void tensorc::unpackElements(ArrayRef<char> stored, Type elementType,
                             MutableArrayRef<char> elements) {
  size_t bits = getStoredBits(elementType);
  bool isLogic = isBool(elementType);
  for (size_t position = 0; position < elements.size(); ++position) {
    // A field of 6 bits may end in the next byte.
    unsigned group = static_cast<unsigned char>(stored[position * bits / 8]) |
                     static_cast<unsigned char>(stored[((position + 1) * bits - 1) / 8]) << 8;
    unsigned field = (group >> (position * bits % 8)) & ((1U << bits) - 1);
    elements[position] = static_cast<char>(isLogic ? field != 0 : field);
  }
}
