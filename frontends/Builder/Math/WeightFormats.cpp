#include "frontends/Builder/Math/WeightFormats.h"

#include "compiler/Support/Constants.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"

namespace tensorc {

FailureOr<Tensor> unpackFields(Builder &b, const Tensor &bytes, int64_t bits) {
  if (bytes.shape.empty())
    return b.error("packed fields need an axis");
  Shape onePerRow = bytes.shape;
  onePerRow.back() = 1;
  Type f32 = b.getF32Type();
  PackedBlocks packed{bytes, b.full(onePerRow, f32, 1), b.full(onePerRow, f32, 0), bits, INT32_MAX};
  return dequantizePacked(b, packed, f32);
}

/// The columns sorted by their group, if `groups` is a constant that fills each block in turn.
static std::optional<SmallVector<int64_t>> sortByGroup(const Tensor &groups, int64_t blockSize) {
  ElementsAttr constant = getConstantTensor(groups.value);
  if (!constant || !groups.elementType.isSignlessInteger(32))
    return std::nullopt;
  SmallVector<int32_t> group(constant.getNumElements());
  llvm::copy(ConstantData::get(constant)->getBytes(), reinterpret_cast<char *>(group.data()));
  auto order = llvm::to_vector(llvm::seq(constant.getNumElements()));
  llvm::sort(order,
             [&](int64_t x, int64_t y) { return std::pair(group[x], x) < std::pair(group[y], y); });
  for (auto [position, column] : llvm::enumerate(order))
    if (std::cmp_not_equal(group[column], position / blockSize))
      return std::nullopt;
  return order;
}

/// Packs the fields of each row anew, so that field `k` is the one that was at `order[k]`.
static Tensor permuteFields(Builder &b, const Tensor &bytes, const Tensor &order, int64_t bits) {
  int64_t perByte = 8 / bits;
  Type i32 = b.getI32Type();
  return generate(b, bytes.shape, bytes.elementType, [&](auto at) {
    Scalar byte = b.scalar(0, i32);
    for (int64_t slot : llvm::seq(perByte)) {
      Scalar field = b.extract(order, {min(at[1] * perByte + slot, order.shape[0] - 1)}).toIndex();
      Scalar source = b.extract(bytes, {at[0], min(field / perByte, bytes.shape[1] - 1)}).to(i32);
      Scalar value = (source >> (field % perByte * bits).to(i32)) & ((1 << bits) - 1);
      byte = byte | (value << (slot * bits));
    }
    return byte;
  });
}

LogicalResult applyGroupIndices(Builder &b, const Tensor &groups, Tensor &x, PackedBlocks &packed) {
  if (!llvm::is_contained({2, 4, 8}, packed.bits) || packed.blockSize < 1 || x.shape.empty())
    return b.error("group indices need fields of 2, 4 or 8 bits and a positive block size");
  std::optional<SmallVector<int64_t>> order = sortByGroup(groups, packed.blockSize);
  if (order && !order->empty() && b.proves(eq(x.shape.back(), order->size()))) {
    if (llvm::is_sorted(*order))
      return success();
    Tensor columns = b.constant(b.getI64TensorAttr(*order), b.getI64Type());
    packed.bytes = permuteFields(b, packed.bytes, columns, packed.bits);
    x = gather(b, x, columns, -1).value_or(x);
    return failure(b.hasFailed());
  }

  // Each column becomes a block of its own.
  b.require(le(x.shape.back(), groups.shape[0]), "there are {0} group indices for {1} columns",
            {groups.shape[0], x.shape.back()});
  Tensor padded =
      pad(b, groups, {0}, {packed.bytes.shape[1] * (8 / packed.bits) - groups.shape[0]});
  auto spread = [&](Tensor &parameter) {
    parameter = gather(b, parameter, padded, 1).value_or(parameter);
  };
  spread(packed.scales);
  if (packed.zeroPoints && !isFloat(packed.zeroPoints->elementType))
    packed.zeroPoints = unpackFields(b, *packed.zeroPoints, packed.bits);
  if (packed.zeroPoints)
    spread(*packed.zeroPoints);
  packed.blockSize = 1;
  return failure(b.hasFailed());
}

static Tensor getCodebook(Builder &b, Codebook codebook) {
  static constexpr std::array<float, 16> float4 = {
      0,     1.F / 192,  2.F / 3,  1,  1.F / 3,  0.5,  1.F / 6,  0.25,
      -0.0F, -1.F / 192, -2.F / 3, -1, -1.F / 3, -0.5, -1.F / 6, -0.25};
  // Quantiles of the normal distribution, from appendix E of "QLoRA" (Dettmers et al., 2023).
  static constexpr std::array<float, 16> normalFloat4 = {
      -1,           -0.6961928F,  -0.52507305F,  -0.3949175F,
      -0.28444138F, -0.18477343F, -0.091050036F, 0,
      0.0795803F,   0.1609302F,   0.2461123F,    0.33791524F,
      0.44070983F,  0.562617F,    0.72295684F,   1};
  ArrayRef<float> values = codebook == Codebook::Float4 ? float4 : normalFloat4;
  return b.constant(DenseElementsAttr::get(RankedTensorType::get({16}, b.getF32Type()), values),
                    b.getF32Type());
}

FailureOr<Tensor> dequantizeCodes(Builder &b, const Tensor &bytes, const Tensor &scales,
                                  Codebook codebook, int64_t blockSize, int64_t rows,
                                  int64_t columns) {
  auto isSize = [](int64_t size) { return size > 0 && size <= INT32_MAX; };
  if (!llvm::all_of(std::array{blockSize, rows, columns}, isSize))
    return b.error("the sizes of the matrix and of a block must be from 1 to 2^31 - 1");
  Dim count = rows * columns;
  Tensor codes = reshape(b, bytes, {ceilDiv(count, 2)});
  Tensor factors = reshape(b, widen(b, scales), {ceilDiv(count, blockSize)});
  if (b.hasFailed())
    return failure();
  Tensor values = getCodebook(b, codebook);
  return generate(b, {rows, columns}, factors.elementType, [&](auto at) {
    Scalar offset = at[0] * columns + at[1];
    Scalar code = (b.extract(codes, {offset >> 1}).toIndex() >> (4 - (offset & 1) * 4)) & 15;
    return b.extract(values, {code}).to(factors.elementType) *
           b.extract(factors, {offset / blockSize});
  });
}

} // namespace tensorc
