#include "cli/Data/Npy.h"

#include "cli/Text.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/EndianStream.h"

#include <cstring>

using namespace tensorc;

static constexpr StringLiteral magic = "\x93NUMPY";

static constexpr std::pair<StringLiteral, tensorc_type> typeCodes[] = {
    {"f2", TENSORC_F16}, {"f4", TENSORC_F32}, {"f8", TENSORC_F64}, {"i1", TENSORC_I8},
    {"i2", TENSORC_I16}, {"i4", TENSORC_I32}, {"i8", TENSORC_I64}, {"u1", TENSORC_U8},
    {"u2", TENSORC_U16}, {"u4", TENSORC_U32}, {"u8", TENSORC_U64}, {"b1", TENSORC_BOOL},
    {"V2", TENSORC_BF16}};

namespace {
struct Header {
  StringRef typeCode;
  bool isBigEndian = false;
  bool isFortranOrder = false;
  SmallVector<int64_t> shape;
};
} // namespace

/// The text from a key's value to the end of the Python dictionary; empty if there is no such key.
static StringRef findValue(StringRef dictionary, StringRef key) {
  StringRef rest = dictionary.split(key).second.ltrim("'\"").ltrim();
  return rest.consume_front(":") ? rest.ltrim() : StringRef();
}

static Expected<Header> parseHeader(StringRef dictionary) {
  StringRef type = findValue(dictionary, "descr");
  StringRef order = findValue(dictionary, "fortran_order");
  StringRef shape = findValue(dictionary, "shape");
  if (type.starts_with("["))
    return makeError("the array holds records, not numbers");
  if (type.empty() || !shape.consume_front("(") || !shape.contains(')') ||
      !(order.starts_with("True") || order.starts_with("False")))
    return makeError("the .npy header is malformed");

  type = type.drop_front().split(type.front()).first;
  Header header{type.ltrim("<>|="), type.starts_with(">"), order.starts_with("True")};
  for (StringRef size : llvm::split(shape.split(')').first, ',')) {
    size = size.trim().rtrim('L'); // Python 2 marked its long integers.
    if (!size.empty() && size.getAsInteger(10, header.shape.emplace_back()))
      return makeError("the .npy header has '{0}' for a size", size);
  }
  return header;
}

/// Where the file keeps the element that is at `index` in row-major order.
static size_t findStoredIndex(const Header &header, size_t index) {
  if (!header.isFortranOrder)
    return index;
  size_t offset = 0;
  for (int64_t size : llvm::reverse(header.shape)) {
    offset = offset * size + index % size;
    index /= size;
  }
  return offset;
}

/// Each string has a field of one length, of bytes or of UTF-32, that null characters fill up.
static Expected<Array> parseStrings(const Header &header, StringRef data) {
  size_t unit = header.typeCode.starts_with("U") ? 4 : 1;
  uint32_t length = 0;
  if (header.typeCode.drop_front().getAsInteger(10, length) || length == 0)
    return makeError("the element type '{0}' is not supported", header.typeCode);
  Expected<size_t> count = getByteCount(TENSORC_U8, header.shape);
  if (!count)
    return count.takeError();
  if (data.size() / unit / length < *count)
    return makeError("the file is truncated");
  std::vector<std::string> strings(*count);
  for (auto [index, string] : llvm::enumerate(strings)) {
    StringRef field = data.substr(findStoredIndex(header, index) * length * unit, length * unit);
    if (unit == 1)
      string = field;
    for (size_t at = 0; unit == 4 && at < field.size(); at += unit) {
      std::array<char, UNI_MAX_UTF8_BYTES_PER_CODE_POINT> encoded;
      char *end = encoded.data();
      auto order = header.isBigEndian ? llvm::endianness::big : llvm::endianness::little;
      if (!llvm::ConvertCodePointToUTF8(llvm::support::endian::read32(&field.data()[at], order),
                                        end))
        return makeError("string {0} is not Unicode", index);
      string.append(encoded.data(), end);
    }
    string.resize(StringRef(string).rtrim('\0').size());
  }
  return Array::ofStrings(header.shape, std::move(strings));
}

static Expected<Array> parseElements(const Header &header, StringRef data) {
  const auto *known =
      llvm::find_if(typeCodes, [&](const auto &entry) { return entry.first == header.typeCode; });
  bool isUntyped = header.typeCode == "V1" || header.typeCode == "f1";
  if (header.typeCode.starts_with("O"))
    return makeError("the array holds pickled Python objects, not numbers; save strings with "
                     "`array.astype(str)`");
  if (header.typeCode.starts_with("U") || header.typeCode.starts_with("S"))
    return parseStrings(header, data);
  if (known == std::end(typeCodes) && !isUntyped)
    return makeError("the element type '{0}' is not supported", header.typeCode);
  tensorc_type type = isUntyped ? TENSORC_U8 : known->second;

  Expected<size_t> byteCount = getByteCount(type, header.shape);
  if (!byteCount)
    return byteCount.takeError();
  if (data.size() < *byteCount)
    return makeError("the file is truncated: the shape {0} needs {1} bytes, and there are {2}",
                     formatList(header.shape), *byteCount, data.size());
  Expected<Array> array = Array::create(type, header.shape);
  if (!array)
    return array;
  array->isUntyped = isUntyped;
  size_t width = tensorc_type_size(type);
  if (header.isFortranOrder)
    for (size_t index : llvm::seq(array->size()))
      std::memcpy(&array->bytes[index * width],
                  data.data() + findStoredIndex(header, index) * width, width);
  else
    llvm::copy(data.take_front(*byteCount), array->bytes.begin());

  if (header.isBigEndian)
    for (char *at = array->bytes.data(), *end = at + *byteCount; at != end; at += width)
      std::reverse(at, at + width);
  if (type == TENSORC_BOOL)
    for (char &flag : array->bytes)
      flag = flag != 0 ? 1 : 0;
  return array;
}

Expected<Array> tensorc::parseNpy(StringRef contents) {
  if (!contents.consume_front(magic))
    return makeError(contents.empty() ? "the file is empty" : "this is not a .npy file");
  if (contents.size() < 6)
    return makeError("the file is truncated");
  int version = static_cast<unsigned char>(contents.front());
  if (version < 1 || version > 3)
    return makeError("version {0} of the .npy format is not supported", version);
  size_t length = version == 1 ? llvm::support::endian::read16le(contents.data() + 2)
                               : llvm::support::endian::read32le(contents.data() + 2);
  contents = contents.drop_front(version == 1 ? 4 : 6);
  if (contents.size() < length)
    return makeError("the file is truncated");
  Expected<Header> header = parseHeader(contents.take_front(length));
  if (!header)
    return header.takeError();
  return parseElements(*header, contents.drop_front(length));
}

/// Gives the fields of UTF-32, and sets the length of each.
static std::string encodeStrings(ArrayRef<std::string> strings, size_t &length) {
  std::vector<std::wstring> decoded(strings.size());
  length = 1;
  for (auto [wide, string] : llvm::zip_equal(decoded, strings)) {
    llvm::ConvertUTF8toWide(toUtf8(string), wide);
    length = std::max(length, wide.size());
  }
  std::string fields;
  llvm::raw_string_ostream os(fields);
  for (std::wstring &wide : decoded) {
    wide.resize(length);
    for (wchar_t character : wide)
      llvm::support::endian::write<uint32_t>(os, character, llvm::endianness::little);
  }
  return fields;
}

void tensorc::printNpy(const Array &array, raw_ostream &os) {
  size_t length = 0;
  std::string fields = encodeStrings(array.strings, length);
  const auto *known =
      llvm::find_if(typeCodes, [&](const auto &entry) { return entry.second == array.type; });
  std::string header = tensorc_type_size(array.type) == 1 ? "{'descr': '|" : "{'descr': '<";
  if (array.type == TENSORC_STRING)
    header += "U" + std::to_string(length);
  else
    header += known == std::end(typeCodes) ? "V1" : known->first.str();
  header += "', 'fortran_order': False, 'shape': (";
  for (int64_t size : array.shape)
    header += std::to_string(size) + ", ";
  header += ")}";
  // The elements start at a multiple of 64 bytes, after 10 of preamble and a newline.
  header.resize(llvm::alignTo(header.size() + 11, 64) - 11, ' ');
  header += '\n';

  os << magic << '\1' << '\0';
  llvm::support::endian::write<uint16_t>(os, header.size(), llvm::endianness::little);
  os << header << fields << StringRef(array.bytes.data(), array.bytes.size());
}
