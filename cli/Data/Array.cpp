#include "cli/Data/Array.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/Support/MathExtras.h"

#include <cmath>
#include <cstring>

using namespace tensorc;

static const llvm::fltSemantics *getSemantics(tensorc_type type) {
  switch (type) {
  case TENSORC_F64:
    return &APFloat::IEEEdouble();
  case TENSORC_F32:
    return &APFloat::IEEEsingle();
  case TENSORC_F16:
    return &APFloat::IEEEhalf();
  case TENSORC_BF16:
    return &APFloat::BFloat();
  case TENSORC_F8E4M3FN:
    return &APFloat::Float8E4M3FN();
  case TENSORC_F8E4M3FNUZ:
    return &APFloat::Float8E4M3FNUZ();
  case TENSORC_F8E5M2:
    return &APFloat::Float8E5M2();
  case TENSORC_F8E5M2FNUZ:
    return &APFloat::Float8E5M2FNUZ();
  case TENSORC_F8E8M0:
    return &APFloat::Float8E8M0FNU();
  case TENSORC_F6E2M3:
    return &APFloat::Float6E2M3FN();
  case TENSORC_F6E3M2:
    return &APFloat::Float6E3M2FN();
  case TENSORC_F4E2M1:
    return &APFloat::Float4E2M1FN();
  default:
    return nullptr;
  }
}

bool tensorc::isFloat(tensorc_type type) { return getSemantics(type) != nullptr; }

static bool isSigned(tensorc_type type) {
  return StringRef(tensorc_type_name(type)).starts_with("int");
}

static unsigned getBitWidth(tensorc_type type) {
  if (const llvm::fltSemantics *semantics = getSemantics(type))
    return APFloat::semanticsSizeInBits(*semantics);
  if (type == TENSORC_I4 || type == TENSORC_U4)
    return 4;
  return type == TENSORC_I2 || type == TENSORC_U2 ? 2 : 8 * tensorc_type_size(type);
}

std::string tensorc::formatList(ArrayRef<int64_t> numbers) {
  return formatv("[{0}]", llvm::make_range(numbers.begin(), numbers.end()));
}

Expected<size_t> tensorc::getByteCount(tensorc_type type, ArrayRef<int64_t> shape) {
  if (shape.size() > TENSORC_MAX_RANK)
    return makeError("a tensor may have {0} axes, not {1}", TENSORC_MAX_RANK, shape.size());
  auto count = static_cast<int64_t>(tensorc_type_size(type));
  for (int64_t size : shape)
    if (size < 0 || llvm::MulOverflow(count, size, count))
      return makeError("no tensor can have the shape {0}", formatList(shape));
  return count;
}

Expected<Array> Array::create(tensorc_type type, ArrayRef<int64_t> shape) {
  Expected<size_t> count = getByteCount(type, shape);
  if (!count)
    return count.takeError();
  try {
    if (type == TENSORC_STRING)
      return ofStrings(shape, std::vector<std::string>(*count / sizeof(tensorc_string)));
    return Array{.type = type, .shape = shape.vec(), .bytes = std::vector<char>(*count)};
  } catch (const std::bad_alloc &) {
    return makeError("there is not enough memory for a tensor of shape {0}", formatList(shape));
  }
}

Array Array::ofStrings(ArrayRef<int64_t> shape, std::vector<std::string> strings) {
  return {.type = TENSORC_STRING, .shape = shape.vec(), .strings = std::move(strings)};
}

Array Array::ofItems(tensorc_type type, std::vector<Array> items) {
  return {.type = type, .shape = {std::ssize(items)}, .items = std::move(items)};
}

Array Array::copy(const tensorc_tensor &dense) {
  if (dense.type == TENSORC_SEQUENCE || dense.type == TENSORC_MAP) {
    std::vector<Array> items;
    for (const tensorc_tensor &item :
         ArrayRef(static_cast<tensorc_tensor *>(dense.data), dense.shape[0]))
      items.push_back(copy(item));
    return ofItems(dense.type, std::move(items));
  }
  if (dense.type == TENSORC_STRING) {
    std::vector<std::string> strings;
    for (auto [text, size] : ArrayRef(static_cast<tensorc_string *>(dense.data),
                                      tensorc_tensor_bytes(&dense) / sizeof(tensorc_string)))
      strings.emplace_back(text, size);
    return ofStrings(ArrayRef(dense.shape, dense.rank), std::move(strings));
  }
  const auto *data = static_cast<const char *>(dense.data);
  return {.type = dense.type,
          .shape = {dense.shape, dense.shape + dense.rank},
          .bytes = {data, data + tensorc_tensor_bytes(&dense)}};
}

tensorc_tensor Array::getView() const {
  tensorc_tensor view{.data = const_cast<char *>(bytes.data()),
                      .type = type,
                      .rank = static_cast<int32_t>(shape.size())};
  llvm::copy(shape, view.shape);
  if (type == TENSORC_STRING) {
    stringViews.resize(strings.size());
    for (auto [stringView, string] : llvm::zip_equal(stringViews, strings))
      stringView = {string.data(), string.size()};
    view.data = stringViews.data();
  } else if (isContainer()) {
    itemViews.resize(items.size());
    llvm::transform(items, itemViews.begin(), std::mem_fn(&Array::getView));
    view.data = itemViews.data();
  }
  return view;
}

long double Array::get(size_t index) const {
  size_t width = tensorc_type_size(type);
  uint64_t bits = 0;
  std::memcpy(&bits, &bytes[index * width], width);
  if (type == TENSORC_F32)
    return llvm::bit_cast<float>(static_cast<uint32_t>(bits));
  bits &= llvm::maskTrailingOnes<uint64_t>(getBitWidth(type));
  if (const llvm::fltSemantics *semantics = getSemantics(type))
    return APFloat(*semantics, APInt(getBitWidth(type), bits)).convertToDouble();
  if (isSigned(type))
    return llvm::SignExtend64(bits, getBitWidth(type));
  return bits;
}

void Array::set(size_t index, double value) {
  if (type == TENSORC_STRING) {
    strings[index] = formatv("{0}", llvm::format("%g", value));
    return;
  }
  auto bits = static_cast<uint64_t>(static_cast<int64_t>(value));
  if (type == TENSORC_F32) {
    bits = llvm::bit_cast<uint32_t>(static_cast<float>(value));
  } else if (const llvm::fltSemantics *semantics = getSemantics(type)) {
    APFloat number(APFloat::semanticsHasSignedRepr(*semantics) ? value : std::abs(value));
    bool losesInfo = false;
    number.convert(*semantics, APFloat::rmNearestTiesToEven, &losesInfo);
    bits = number.bitcastToAPInt().getZExtValue();
  }
  size_t width = tensorc_type_size(type);
  std::memcpy(&bytes[index * width], &bits, width);
}

std::string Array::formatElement(size_t index) const {
  if (type == TENSORC_STRING)
    return '"' + escapeControls(strings[index]) + '"';
  if (type == TENSORC_BOOL)
    return get(index) != 0 ? "true" : "false";
  int digits = !isFloat(type) ? 20 : type == TENSORC_F64 ? 15 : 7;
  return formatv("{0}", llvm::format("%.*Lg", digits, get(index)));
}

std::vector<int64_t> Array::locate(size_t index) const {
  std::vector<int64_t> coordinates(shape.size());
  auto rest = static_cast<int64_t>(index);
  for (size_t axis = shape.size(); axis-- > 0; rest /= shape[axis])
    coordinates[axis] = rest % shape[axis];
  return coordinates;
}

std::string Array::formatType() const {
  if (type == TENSORC_NONE)
    return "none";
  return tensorc_type_name(type) + formatList(type == TENSORC_MAP ? items.front().shape : shape);
}
