// Writes protobuf messages. A second protobuf library could clash with the host program's.
#pragma once

#include "llvm/Support/Endian.h"
#include "llvm/Support/LEB128.h"

#include <string>

namespace tensorc::provider {

/// The bytes of a message whose fields are numbered by the enumeration `Field`.
template <typename Field>
struct Message {
  Message &addInteger(Field field, int64_t value) {
    appendKey(field, Encoding::Varint);
    appendVarint(value);
    return *this;
  }

  Message &addFloat(Field field, float value) {
    appendKey(field, Encoding::Fixed32);
    bytes.resize(bytes.size() + sizeof value);
    llvm::support::endian::write32le(&bytes[bytes.size() - sizeof value],
                                     llvm::bit_cast<uint32_t>(value));
    return *this;
  }

  Message &add(Field field, std::string_view text) {
    appendKey(field, Encoding::Sized);
    appendVarint(text.size());
    bytes += text;
    return *this;
  }

  template <typename Inner>
  Message &add(Field field, const Message<Inner> &inner) {
    return add(field, inner.bytes);
  }

  std::string bytes;

private:
  enum class Encoding { Varint = 0, Sized = 2, Fixed32 = 5 };

  void appendKey(Field field, Encoding encoding) {
    appendVarint(static_cast<uint64_t>(field) << 3 | static_cast<uint64_t>(encoding));
  }

  void appendVarint(uint64_t value) {
    uint8_t digits[10];
    bytes.append(digits, digits + llvm::encodeULEB128(value, digits));
  }
};

} // namespace tensorc::provider
