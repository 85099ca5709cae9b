#include "frontends/Onnx/ModelFile.h"

#include "compiler/Support/Limits.h"
#include "frontends/Builder/Model/FileContents.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/LEB128.h"

#include <onnx/defs/parser.h>

using namespace tensorc;
using llvm::createStringError;

llvm::Expected<ModelFile> ModelFile::open(ModelFolder &folder) {
  llvm::Expected<MappedFile> buffer = folder.mapModel();
  if (!buffer)
    return buffer.takeError();
  return ModelFile(folder, std::move(*buffer));
}

static bool merge(google::protobuf::MessageLite &message, StringRef bytes) {
  if (bytes.size() > INT_MAX)
    return false;
  google::protobuf::io::CodedInputStream stream(bytes.bytes_begin(),
                                                static_cast<int>(bytes.size()));
  // A body is three messages deep. Past the limit on nesting, the importer has the better message.
  stream.SetRecursionLimit(3 * limits::bracketNesting);
  return message.MergePartialFromCodedStream(&stream) && stream.ConsumedEntireMessage();
}

static std::optional<uint64_t> consumeVarint(StringRef &bytes) {
  unsigned length = 0;
  const char *error = nullptr;
  // Protobuf allows ten bytes. On more, LLVM's decoder would shift by over 64 bits.
  const unsigned char *end = bytes.take_front(10).bytes_end();
  uint64_t value = llvm::decodeULEB128(bytes.bytes_begin(), &length, end, &error);
  if (error)
    return std::nullopt;
  bytes = bytes.drop_front(length);
  return value;
}

/// Parses `bytes` into `message`, but hands each value of one length-delimited field to `divert`.
/// Protobuf would copy every weight, and refuses a message of over 2 GB.
static bool parseAround(StringRef bytes, google::protobuf::MessageLite &message, uint64_t field,
                        function_ref<bool(StringRef)> divert) {
  enum WireType : uint8_t { Varint = 0, Fixed64 = 1, Delimited = 2, Fixed32 = 5 };
  const char *pending = bytes.begin();
  while (!bytes.empty()) {
    const char *start = bytes.begin();
    std::optional<uint64_t> tag = consumeVarint(bytes);
    std::optional<uint64_t> size;
    if (uint64_t type = tag.value_or(-1) & 7; type == Fixed64 || type == Fixed32)
      size = type == Fixed64 ? 8 : 4;
    else if (type == Delimited)
      size = consumeVarint(bytes);
    else if (type == Varint && consumeVarint(bytes))
      size = 0;
    if (!size || *size > bytes.size())
      return false;
    if (tag == (field << 3 | Delimited)) {
      if (!merge(message, StringRef(pending, start - pending)) || !divert(bytes.take_front(*size)))
        return false;
      pending = bytes.begin() + *size;
    }
    bytes = bytes.drop_front(*size);
  }
  return merge(message, StringRef(pending, bytes.end() - pending));
}

static llvm::Error parseText(StringRef text, onnx::ModelProto &model) {
  std::string source = decodeText(text);
  if (llvm::Error error = checkBracketNesting(source, "#"))
    return error;
  std::string problem;
  try {
    onnx::OnnxParser parser(source.c_str());
    onnx::Common::Status status = parser.Parse(model);
    if (status.IsOK() && parser.EndOfInput())
      return llvm::Error::success();
    problem = status.IsOK() ? parser.ParseError("Text follows the model.").ErrorMessage()
                            : status.ErrorMessage();
  } catch (const std::exception &exception) {
    problem = std::string("a number or a name is malformed (") + exception.what() + ")";
  }
  return createStringError("this is not valid ONNX text: " +
                           llvm::join(llvm::split(StringRef(problem).trim(), '\n'), "; "));
}

/// Says what a file that does not parse seems to be.
static StringRef diagnoseContent(StringRef content) {
  if (content.starts_with("PK\x03\x04"))
    return "this is a zip archive, such as a PyTorch checkpoint, and not an ONNX model";
  if (content.ltrim().starts_with("<"))
    return "this is text, such as a web page, and not a binary ONNX model; ONNX's own text "
           "format needs the ending .onnxtxt";
  return "this is not an ONNX model, or it is truncated or corrupt";
}

llvm::Error ModelFile::parse(onnx::ModelProto &model) {
  StringRef content = buffer->getBuffer();
  if (folder.getModelPath().ends_with_insensitive(".onnxtxt"))
    return parseText(content, model);
  auto parseInitializer = [&](StringRef bytes) {
    onnx::TensorProto *tensor = model.mutable_graph()->add_initializer();
    return parseAround(bytes, *tensor, onnx::TensorProto::kRawDataFieldNumber, [&](StringRef raw) {
      rawData[tensor] = raw;
      return true;
    });
  };
  auto parseGraph = [&](StringRef bytes) {
    return parseAround(bytes, *model.mutable_graph(), onnx::GraphProto::kInitializerFieldNumber,
                       parseInitializer);
  };
  if (!parseAround(content, model, onnx::ModelProto::kGraphFieldNumber, parseGraph) ||
      !model.has_graph())
    return createStringError(diagnoseContent(content));
  return llvm::Error::success();
}

llvm::Error ModelFile::parse(onnx::TensorProto &tensor) {
  if (!merge(tensor, buffer->getBuffer()) || !tensor.has_data_type())
    return createStringError("this is not an ONNX tensor, or it is truncated or corrupt");
  return llvm::Error::success();
}
