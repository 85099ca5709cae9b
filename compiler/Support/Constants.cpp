#include "compiler/Support/Constants.h"

#include "mlir/IR/AsmState.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/Matchers.h"

using namespace tensorc;

/// Constants up to this many elements are inline, so that upstream folders and readers see them.
static constexpr int64_t inlineElementLimit = 64;

int64_t tensorc::getElementBytes(Type elementType) {
  return elementType.isIndex() ? 8 : (elementType.getIntOrFloatBitWidth() + 7) / 8;
}

FailureOr<ConstantData> ConstantData::get(ElementsAttr attribute) {
  ConstantData data;
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(attribute)) {
    if (!resource.getRawHandle().getBlob())
      return failure();
    data.bytes = resource.getData();
    return data;
  }
  auto dense = dyn_cast<DenseIntOrFPElementsAttr>(attribute);
  if (!dense)
    return failure();
  bool isBool = dense.getElementType().isInteger(1);
  if (!isBool && (!dense.isSplat() || dense.size() == 1)) {
    data.bytes = dense.getRawData();
    return data;
  }
  int64_t width = getElementBytes(dense.getElementType());
  data.expanded = std::make_shared<char[]>(dense.size() * width);
  data.bytes = ArrayRef(data.expanded.get(), dense.size() * width);
  if (isBool)
    llvm::copy(dense.getValues<bool>(), data.expanded.get());
  else
    for (int64_t i = 0; i < dense.size(); ++i)
      llvm::copy(dense.getRawData(), data.expanded.get() + i * width);
  return data;
}

ElementsAttr tensorc::getConstantTensor(Value value) {
  ElementsAttr attribute;
  matchPattern(value, m_Constant(&attribute));
  return attribute;
}

static TypedAttr createInline(RankedTensorType type, ArrayRef<char> bytes) {
  if (type.getElementType().isInteger(1))
    return DenseElementsAttr::get(type, SmallVector<bool>(bytes.begin(), bytes.end()));
  return DenseElementsAttr::getFromRawBuffer(type, bytes);
}

/// Resource names are identifiers in MLIR's text.
static std::string toResourceName(StringRef name) {
  std::string result = name.empty() || !llvm::isAlpha(name.front()) ? "w" : "";
  for (char c : name.take_back(64))
    result += llvm::isAlnum(c) ? c : '_';
  return llvm::isDigit(result.front()) ? "w" + result : result;
}

TypedAttr tensorc::createConstant(RankedTensorType type, StringRef name,
                                  function_ref<void(MutableArrayRef<char>)> fill) {
  AsmResourceBlob blob = HeapAsmResourceBlob::allocate(
      type.getNumElements() * getElementBytes(type.getElementType()), /*align=*/64);
  fill(blob.getMutableData());
  if (type.getNumElements() <= inlineElementLimit)
    return createInline(type, blob.getData());
  return DenseResourceElementsAttr::get(type, toResourceName(name), std::move(blob));
}

TypedAttr tensorc::createConstant(RankedTensorType type, StringRef name, ArrayRef<char> bytes,
                                  std::shared_ptr<const void> owner) {
  if (type.getNumElements() <= inlineElementLimit)
    return createInline(type, bytes);
  // The stated alignment is what a reader of the printed module gets, not that of `bytes`.
  AsmResourceBlob blob(
      bytes, getElementBytes(type.getElementType()),
      [owner = std::move(owner)](void *, size_t, size_t) mutable { owner.reset(); },
      /*dataIsMutable=*/false);
  return DenseResourceElementsAttr::get(type, toResourceName(name), std::move(blob));
}
