#include "frontends/Onnx/TensorFile.h"

#include "frontends/Onnx/ModelFile.h"

#include <onnx/onnx_pb.h>
// This one needs the above.
#include <onnx/onnx-data.pb.h>

using namespace tensorc;
using llvm::createStringError;
using llvm::Expected;
using Kind = TensorFile::Kind;

namespace {
struct Reader {
  Expected<TensorFile> read(const onnx::TensorProto &tensor);
  Expected<TensorFile> read(const onnx::SequenceProto &sequence);
  Expected<TensorFile> read(const onnx::MapProto &map);
  Expected<TensorFile> read(const onnx::OptionalProto &optional);

  template <typename Protos>
  llvm::Error readItems(const Protos &protos, TensorFile &container) {
    for (const auto &proto : protos)
      if (llvm::Error error = read(proto).moveInto(container.items.emplace_back()))
        return error;
    return llvm::Error::success();
  }

  /// Any bytes parse as almost any message, but leave fields that it does not have.
  template <typename Proto>
  std::optional<Proto> parse() {
    Proto proto;
    if (proto.ParseFromString(file.getContents().str()) && proto.unknown_fields().empty())
      return proto;
    return std::nullopt;
  }

  ModelFile &file;
  MLIRContext &context;
};
} // namespace

Expected<TensorFile> Reader::read(const onnx::TensorProto &tensor) {
  Expected<TensorData> data = file.read(tensor, context);
  if (!data)
    return data.takeError();
  return TensorFile{.name = tensor.name(),
                    .elementType = data->elementType,
                    .shape = {data->shape.begin(), data->shape.end()},
                    .bytes = data->bytes.vec(),
                    .strings = {data->strings.begin(), data->strings.end()}};
}

Expected<TensorFile> Reader::read(const onnx::SequenceProto &sequence) {
  TensorFile list{Kind::Sequence, sequence.name()};
  if (llvm::Error error = llvm::joinErrors(readItems(sequence.tensor_values(), list),
                                           readItems(sequence.map_values(), list)))
    return error;
  return list;
}

Expected<TensorFile> Reader::read(const onnx::MapProto &map) {
  onnx::TensorProto keyList;
  bool hasStrings = map.key_type() == onnx::TensorProto::STRING;
  keyList.set_data_type(hasStrings ? onnx::TensorProto::STRING : onnx::TensorProto::INT64);
  keyList.add_dims(hasStrings ? map.string_keys_size() : map.keys_size());
  *keyList.mutable_string_data() = map.string_keys();
  *keyList.mutable_int64_data() = map.keys();
  TensorFile keys;
  TensorFile each;
  if (llvm::Error error =
          llvm::joinErrors(read(keyList).moveInto(keys), read(map.values()).moveInto(each)))
    return error;
  TensorFile values{.shape = {std::ssize(each.items)}};
  for (const TensorFile &value : each.items) {
    values.elementType = each.items.front().elementType;
    if (value.kind != Kind::Tensor || value.elementType != values.elementType ||
        llvm::any_of(value.shape, [](int64_t size) { return size != 1; }))
      return createStringError("the values of a map must be single elements of one type");
    llvm::append_range(values.bytes, value.bytes);
    llvm::append_range(values.strings, value.strings);
  }
  if (keys.shape != values.shape)
    return createStringError("a map has more keys than values, or fewer");
  return TensorFile{.kind = Kind::Map, .name = map.name(), .items = {keys, values}};
}

Expected<TensorFile> Reader::read(const onnx::OptionalProto &optional) {
  Expected<TensorFile> value = optional.has_tensor_value()     ? read(optional.tensor_value())
                               : optional.has_sequence_value() ? read(optional.sequence_value())
                               : optional.has_map_value()      ? read(optional.map_value())
                                                               : TensorFile{Kind::Optional};
  if (value)
    value->name = optional.name();
  return value;
}

Expected<TensorFile> tensorc::readTensorFile(StringRef path, Kind kind, MLIRContext &context) {
  ModelFolder folder(path);
  Expected<ModelFile> file = ModelFile::open(folder);
  if (!file)
    return file.takeError();
  Reader reader{*file, context};
  if (kind == Kind::Optional)
    if (auto optional = reader.parse<onnx::OptionalProto>())
      return reader.read(*optional);
  if (kind == Kind::Sequence) {
    auto sequence = reader.parse<onnx::SequenceProto>();
    return sequence ? reader.read(*sequence) : createStringError("this is not an ONNX sequence");
  }
  if (kind == Kind::Map) {
    auto map = reader.parse<onnx::MapProto>();
    return map ? reader.read(*map) : createStringError("this is not an ONNX map");
  }
  onnx::TensorProto tensor;
  if (llvm::Error error = file->parse(tensor))
    return error;
  return reader.read(tensor);
}
