// Constant vectors that the compiler fills from C++ arrays. Equal tables are one attribute, so the
// code for several CPUs shares them.
#pragma once

#include "compiler/Support/Constants.h"

#include <vector>

namespace tensorc {

/// A vector of `elementType` with the bytes of `records`.
template <typename Record>
DenseElementsAttr createTable(Type elementType, ArrayRef<Record> records) {
  ArrayRef bytes(reinterpret_cast<const char *>(records.data()), records.size() * sizeof(Record));
  auto type = RankedTensorType::get(std::ssize(bytes) / getElementBytes(elementType), elementType);
  return DenseElementsAttr::getFromRawBuffer(type, bytes);
}

/// The inverse, for a constant whose data is at hand.
template <typename Record>
std::vector<Record> readTable(ElementsAttr table) {
  FailureOr<ConstantData> data = ConstantData::get(table);
  std::vector<Record> records(data->getBytes().size() / sizeof(Record));
  llvm::copy(data->getBytes(), reinterpret_cast<char *>(records.data()));
  return records;
}

/// The same for `f32` or `f64`.
DenseElementsAttr createFloatTable(Type elementType, ArrayRef<double> values);
/// This reads any type of float.
std::vector<double> readFloatTable(ElementsAttr table);
/// This reads signed integers of any whole number of bytes.
std::vector<int64_t> readIntegerTable(ElementsAttr table);

} // namespace tensorc
