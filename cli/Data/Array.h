// A tensor in the command's own memory, as read from a file or returned by a model.
#pragma once

#include "cli/Console.h"
#include "tensorc/tensorc.h"

#include <string>
#include <vector>

namespace tensorc {

/// Dense and row-major, with elements as the C interface lays them out.
struct Array {
  std::string name;
  tensorc_type type = TENSORC_F32;
  /// NumPy saves the one-byte types that it lacks as plain bytes; `type` is then `TENSORC_U8`.
  bool isUntyped = false;
  std::vector<int64_t> shape;
  std::vector<char> bytes;

  /// Zeros. Fails for a rank or a size that no tensor can have.
  static Expected<Array> create(tensorc_type type, ArrayRef<int64_t> shape);
  static Array copy(const tensorc_tensor &dense);
  tensorc_tensor getView() const;

  size_t size() const { return bytes.size() / tensorc_type_size(type); }
  /// Exact for every element type, on the targets that the compiler runs on.
  long double get(size_t index) const;
  void set(size_t index, double value);

  std::string formatElement(size_t index) const;
  /// The coordinates of an element.
  std::vector<int64_t> locate(size_t index) const;
  /// Such as `float32[2, 3]`.
  std::string formatType() const;
};

bool isFloat(tensorc_type type);

/// The bytes of a dense tensor. Fails for a rank or a size that no tensor can have.
Expected<size_t> getByteCount(tensorc_type type, ArrayRef<int64_t> shape);

/// Such as `[2, 3]`.
std::string formatList(ArrayRef<int64_t> numbers);

} // namespace tensorc
