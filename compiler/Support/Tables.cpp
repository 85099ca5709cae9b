#include "compiler/Support/Tables.h"

using namespace tensorc;

DenseElementsAttr tensorc::createFloatTable(Type elementType, ArrayRef<double> values) {
  if (elementType.isF64())
    return createTable(elementType, values);
  return createTable<float>(elementType, llvm::to_vector_of<float>(values));
}

std::vector<double> tensorc::readFloatTable(ElementsAttr table) {
  if (table.getElementType().isF64())
    return readTable<double>(table);
  if (table.getElementType().isF32()) {
    std::vector<float> values = readTable<float>(table);
    return {values.begin(), values.end()};
  }
  auto dense = DenseElementsAttr::getFromRawBuffer(table.getShapedType(), readTable<char>(table));
  std::vector<double> values;
  for (const APFloat &value : dense.getValues<APFloat>())
    values.push_back(value.convertToDouble());
  return values;
}

std::vector<int64_t> tensorc::readIntegerTable(ElementsAttr table) {
  std::vector<char> bytes = readTable<char>(table);
  size_t width = getElementBytes(table.getElementType());
  std::vector<int64_t> values;
  for (size_t offset = 0; offset < bytes.size(); offset += width) {
    uint64_t bits = 0;
    std::memcpy(&bits, &bytes[offset], width);
    values.push_back(llvm::SignExtend64(bits, 8 * width));
  }
  return values;
}
