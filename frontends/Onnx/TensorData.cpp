// Decodes ONNX's element types and tensors.
#include "compiler/Support/Constants.h"
#include "compiler/Support/Limits.h"
#include "frontends/Builder/Core/ElementType.h"
#include "frontends/Builder/Core/StoredElements.h"
#include "frontends/Builder/Core/TensorLimits.h"
#include "frontends/Onnx/ModelFile.h"
#include "llvm/Support/Endian.h"

#include <onnx/onnx_pb.h>

using namespace tensorc;
using llvm::createStringError;
using Proto = onnx::TensorProto;

static Type findElementType(int64_t code, MLIRContext *context) {
  auto signless = [&](unsigned width) { return IntegerType::get(context, width); };
  auto natural = [&](unsigned width) {
    return IntegerType::get(context, width, IntegerType::Unsigned);
  };
  // clang-format off
  switch (code) {
  case Proto::BOOL: return signless(1);
  case Proto::INT2: return signless(2);
  case Proto::INT4: return signless(4);
  case Proto::INT8: return signless(8);
  case Proto::INT16: return signless(16);
  case Proto::INT32: return signless(32);
  case Proto::INT64: return signless(64);
  case Proto::UINT2: return natural(2);
  case Proto::UINT4: return natural(4);
  case Proto::UINT8: return natural(8);
  case Proto::UINT16: return natural(16);
  case Proto::UINT32: return natural(32);
  case Proto::UINT64: return natural(64);
  case Proto::FLOAT4E2M1: return Float4E2M1FNType::get(context);
  case Proto::FLOAT6E2M3: return Float6E2M3FNType::get(context);
  case Proto::FLOAT6E3M2: return Float6E3M2FNType::get(context);
  case Proto::FLOAT8E4M3FN: return Float8E4M3FNType::get(context);
  case Proto::FLOAT8E4M3FNUZ: return Float8E4M3FNUZType::get(context);
  case Proto::FLOAT8E5M2: return Float8E5M2Type::get(context);
  case Proto::FLOAT8E5M2FNUZ: return Float8E5M2FNUZType::get(context);
  case Proto::FLOAT8E8M0: return Float8E8M0FNUType::get(context);
  case Proto::FLOAT16: return Float16Type::get(context);
  case Proto::BFLOAT16: return BFloat16Type::get(context);
  case Proto::FLOAT: return Float32Type::get(context);
  case Proto::DOUBLE: return Float64Type::get(context);
  case Proto::STRING: return getStringType(context);
  default: return {};
  }
  // clang-format on
}

llvm::Expected<Type> tensorc::decodeElementType(int64_t code, MLIRContext &context) {
  if (Type type = findElementType(code, &context))
    return type;
  if (code <= 0 || code > Proto::DataType_MAX)
    return createStringError(Twine(code) + " is not an element type");
  return createStringError("the element type " +
                           StringRef(Proto::DataType_Name(Proto::DataType(code))).lower() +
                           " is not supported");
}

int32_t tensorc::encodeElementType(Type type) {
  for (int32_t code = Proto::DataType_MIN; code <= Proto::DataType_MAX; ++code)
    if (findElementType(code, type.getContext()) == type)
      return code;
  return Proto::UNDEFINED;
}

static MutableArrayRef<char> allocate(TensorData &data, size_t size) {
  auto storage = std::make_shared<std::vector<char>>(size);
  data.bytes = *storage;
  data.owner = storage;
  return *storage;
}

/// Keeps the low `width` bytes of each of `values`.
template <typename T>
static void copyField(TensorData &data, const google::protobuf::RepeatedField<T> &values,
                      size_t width) {
  char *next = allocate(data, values.size() * width).data();
  for (const T &value : values)
    next = std::copy_n(reinterpret_cast<const char *>(&value), width, next);
}

static void copyTypedField(const Proto &tensor, TensorData &data) {
  size_t width = getElementBytes(data.elementType);
  switch (tensor.data_type()) {
  case Proto::FLOAT:
    return copyField(data, tensor.float_data(), width);
  case Proto::DOUBLE:
    return copyField(data, tensor.double_data(), width);
  case Proto::INT64:
    return copyField(data, tensor.int64_data(), width);
  case Proto::UINT32:
  case Proto::UINT64:
    return copyField(data, tensor.uint64_data(), width);
  default:
    return copyField(data, tensor.int32_data(), width);
  }
}

llvm::Error ModelFile::findExternalBytes(const Proto &tensor, size_t size, TensorData &data) {
  StringRef location;
  uint64_t offset = 0;
  uint64_t length = size;
  for (const onnx::StringStringEntryProto &entry : tensor.external_data()) {
    StringRef value = entry.value();
    if (entry.key() == "location")
      location = value;
    else if ((entry.key() == "offset" && value.getAsInteger(10, offset)) ||
             (entry.key() == "length" && value.getAsInteger(10, length)))
      return createStringError("the " + entry.key() + " of its external data is '" + value + "'");
  }
  if (size == 0)
    return llvm::Error::success();
  std::string subject = ("external data '" + location + "': ").str();
  MappedFile file;
  if (llvm::Error error = folder.map(location).moveInto(file))
    return createStringError(subject + toString(std::move(error)));
  length = length == 0 ? size : length;
  size_t available = file->getBufferSize();
  if (offset > available || length > available - offset)
    return createStringError(subject + "the file is truncated: it has " + Twine(available) +
                             " bytes, but " + Twine(length) + " are needed at offset " +
                             Twine(offset));
  data.bytes = ArrayRef(file->getBufferStart() + offset, length);
  data.owner = file;
  return llvm::Error::success();
}

llvm::Expected<TensorData> ModelFile::read(const Proto &tensor, MLIRContext &context) {
  TensorData data{.shape = llvm::to_vector(tensor.dims())};
  int64_t count = 0;
  if (llvm::Error error = decodeElementType(tensor.data_type(), context).moveInto(data.elementType))
    return error;
  if (llvm::Error error = countElements(data.shape, data.elementType).moveInto(count))
    return error;
  if (isString(data.elementType)) {
    if (tensor.string_data_size() != count)
      return createStringError("it has " + Twine(tensor.string_data_size()) +
                               " strings, but its shape needs " + Twine(count));
    data.strings.assign(tensor.string_data().begin(), tensor.string_data().end());
    return data;
  }
  size_t size = llvm::divideCeil(count * getStoredBits(data.elementType), 8);
  bool isPacked = needsUnpacking(data.elementType);

  if (tensor.data_location() == Proto::EXTERNAL) {
    if (llvm::Error error = findExternalBytes(tensor, size, data))
      return error;
  } else if (auto raw = rawData.find(&tensor); raw != rawData.end()) {
    data.bytes = ArrayRef(raw->second.data(), raw->second.size());
    data.owner = buffer;
  } else if (tensor.has_raw_data()) {
    llvm::copy(tensor.raw_data(), allocate(data, tensor.raw_data().size()).begin());
  } else {
    copyTypedField(tensor, data);
    // There, only widths that divide a byte are packed.
    if (getStoredBits(data.elementType) == 6) {
      size = count;
      isPacked = false;
    }
  }
  if (data.bytes.size() != size)
    return createStringError("it has " + Twine(data.bytes.size()) +
                             " bytes of data, but its shape needs " + Twine(size));
  if (isPacked) {
    TensorData stored = data;
    unpackElements(stored.bytes, data.elementType, allocate(data, count));
  }
  return data;
}

llvm::Expected<TensorData> ModelFile::read(const onnx::SparseTensorProto &tensor,
                                           MLIRContext &context) {
  TensorData values;
  TensorData indices;
  TensorData data{.shape = llvm::to_vector(tensor.dims())};
  int64_t count = 0;
  if (llvm::Error error = read(tensor.values(), context).moveInto(values))
    return error;
  if (llvm::Error error = read(tensor.indices(), context).moveInto(indices))
    return error;
  if (llvm::Error error = countElements(data.shape, values.elementType).moveInto(count))
    return error;
  if (isString(values.elementType))
    return createStringError("a sparse tensor of strings is not supported");
  sparseBytes += count * getElementBytes(values.elementType);
  if (sparseBytes > limits::sparseBytes)
    return createStringError("the sparse tensors would take more than " +
                             Twine(limits::sparseBytes >> 30) + " GiB once dense");

  // An index is a position in the flattened tensor, or a row of coordinates.
  SmallVector<int64_t> extents = indices.shape.size() == 2 ? data.shape : SmallVector{count};
  size_t width = getElementBytes(values.elementType);
  size_t entries = values.bytes.size() / width;
  if (!indices.elementType.isSignlessInteger(64) ||
      indices.bytes.size() != entries * extents.size() * sizeof(int64_t))
    return createStringError("its indices do not match its values");
  data.elementType = values.elementType;
  MutableArrayRef<char> dense = allocate(data, count * width);
  const char *next = indices.bytes.data();
  for (size_t entry : llvm::seq(entries)) {
    int64_t position = 0;
    for (int64_t extent : extents) {
      auto index = llvm::support::endian::readNext<int64_t, llvm::endianness::little>(next);
      if (index < 0 || index >= extent)
        return createStringError("its index " + Twine(index) + " is out of range");
      position = position * extent + index;
    }
    llvm::copy(values.bytes.slice(entry * width, width), dense.begin() + position * width);
  }
  return data;
}
