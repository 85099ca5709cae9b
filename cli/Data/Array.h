// A value in the command's own memory, as read from a file or returned by a model.
#pragma once

#include "cli/Console.h"
#include "tensorc/tensorc.h"

#include <string>
#include <vector>

namespace tensorc {

/// A tensor that is dense and row-major, with numbers as the C interface lays them out. By its type
/// it may also be a sequence, a map, or the lack of a value.
struct Array {
  std::string name;
  tensorc_type type = TENSORC_F32;
  /// NumPy saves the one-byte types that it lacks as plain bytes; `type` is then `TENSORC_U8`.
  bool isUntyped = false;
  std::vector<int64_t> shape;
  std::vector<char> bytes;
  std::vector<std::string> strings;
  /// The items of a sequence, or the keys and the values of a map.
  std::vector<Array> items;
  /// What the latest view points at.
  mutable std::vector<tensorc_string> stringViews;
  mutable std::vector<tensorc_tensor> itemViews;

  /// Zeros. Fails for a rank or a size that no tensor can have.
  static Expected<Array> create(tensorc_type type, ArrayRef<int64_t> shape);
  static Array ofStrings(ArrayRef<int64_t> shape, std::vector<std::string> strings);
  /// `type` is `TENSORC_SEQUENCE` or `TENSORC_MAP`.
  static Array ofItems(tensorc_type type, std::vector<Array> items);
  static Array copy(const tensorc_tensor &dense);
  tensorc_tensor getView() const;

  bool isContainer() const { return type == TENSORC_SEQUENCE || type == TENSORC_MAP; }
  /// An item's number in a sequence, and `keys` or `values` in a map.
  std::string getItemName(size_t index) const {
    return type == TENSORC_SEQUENCE ? std::to_string(index) : index == 0 ? "keys" : "values";
  }
  /// The number of a tensor's elements.
  size_t size() const {
    return bytes.empty() ? strings.size() : bytes.size() / tensorc_type_size(type);
  }
  /// Exact for every type of number, on the targets that the compiler runs on.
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
