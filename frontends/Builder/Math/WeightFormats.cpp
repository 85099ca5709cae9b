#include "frontends/Builder/Math/WeightFormats.h"

#include "compiler/Support/Constants.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"
#include "frontends/Builder/Math/Matmul.h"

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

FailureOr<Tensor> multiplyByPacked(Builder &b, const Tensor &x, const PackedBlocks &packed) {
  if (!llvm::is_contained({2, 4, 8}, packed.bits) || packed.blockSize < 1 ||
      packed.blockSize % (8 / packed.bits) || !packed.bytes.elementType.isUnsignedInteger(8))
    return b.error("needs unsigned weights of 2, 4 or 8 bits, in blocks of whole bytes");
  Type type = x.elementType;
  Dim outputs = packed.scales.shape[0];
  Dim blocks = packed.scales.shape[1];
  Dim fields = 8 / packed.bits;
  Dim bytes = packed.blockSize / (8 / packed.bits);
  Tensor zeroPoints = packed.zeroPoints ? *packed.zeroPoints
                                        : b.full({outputs, blocks}, type, 1 << (packed.bits - 1));
  if (!isFloat(zeroPoints.elementType))
    zeroPoints = unpackFields(b, zeroPoints, packed.bits).value_or(zeroPoints);
  b.require(le(blocks, zeroPoints.shape[1]), "there are {0} zero points for {1} blocks",
            {zeroPoints.shape[1], blocks});

  // The sum may take its terms in any order. With the same field of every byte side by side, the
  // weights expand in whole vectors, and only `x` is shuffled.
  enum Loop : int64_t { Output, Field, Block, Byte };
  Tensor dealt = moveAxis(b, reshape(b, x, {x.shape[0], blocks, bytes, fields}), 3, 1);
  SmallVector<Access, 0> inputs = {
      {reshape(b, packed.bytes, {outputs, blocks, bytes}), ArrayRef<int64_t>{Output, Block, Byte}},
      {narrow(b, zeroPoints, 1, 0, blocks), ArrayRef<int64_t>{Output, Block}},
      {packed.scales, ArrayRef<int64_t>{Output, Block}}};
  if (b.hasFailed())
    return failure();
  Tensor weights =
      generateWith(b, inputs, {outputs, fields, blocks, bytes}, type, [&](auto in, auto at) {
        Type i32 = b.getI32Type();
        Scalar steps =
            (in[0].to(i32) >> (at[Field] * packed.bits).to(i32)) & ((1 << packed.bits) - 1);
        return (steps.to(type) - in[1].to(type)) * in[2].to(type);
      });
  return matmul(b, flatten(b, dealt, 1), flatten(b, weights, 1), {.transposeRhs = true});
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

static ArrayRef<float> getValues(Codebook codebook) {
  static constexpr std::array<float, 16> float4 = {
      0,     1.F / 192,  2.F / 3,  1,  1.F / 3,  0.5,  1.F / 6,  0.25,
      -0.0F, -1.F / 192, -2.F / 3, -1, -1.F / 3, -0.5, -1.F / 6, -0.25};
  // Quantiles of the normal distribution, from appendix E of "QLoRA" (Dettmers et al., 2023).
  static constexpr std::array<float, 16> normalFloat4 = {
      -1,           -0.6961928F,  -0.52507305F,  -0.3949175F,
      -0.28444138F, -0.18477343F, -0.091050036F, 0,
      0.0795803F,   0.1609302F,   0.2461123F,    0.33791524F,
      0.44070983F,  0.562617F,    0.72295684F,   1};
  return codebook == Codebook::Float4 ? float4 : normalFloat4;
}

/// A tree of selections, one level for each bit of `code`, which runs in vectors.
static Scalar lookUp(const Scalar &code, ArrayRef<float> values, Type type) {
  size_t half = values.size() / 2;
  if (half == 0)
    return code.getBuilder().scalar(values.front(), type);
  Scalar low = lookUp(code, values.take_front(half), type);
  Scalar high = lookUp(code, values.drop_front(half), type);
  return select((code & half) == 0, low, high);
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
  // As a map over constants whose axes are rows, blocks and their elements, this merges into a
  // product, and the weights are never stored as floats.
  Shape view = {ceilDiv(count, blockSize), blockSize};
  if (columns % blockSize == 0)
    view = {rows, columns / blockSize, blockSize};
  Tensor fields = generate(b, {product(view)}, bytes.elementType, [&](auto at) {
    Scalar byte = b.extract(codes, {min(at[0] >> 1, codes.shape[0] - 1)});
    return select((at[0] & 1) == 0, byte >> 4, byte & 15);
  });
  Access perBlock(reshape(b, factors, ArrayRef(view).drop_back()));
  Tensor weights = generateWith(
      b, {reshape(b, fields, view), perBlock}, view, factors.elementType, [&](auto in, auto) {
        return lookUp(in[0].to(b.getI32Type()), getValues(codebook), in[1].getType()) * in[1];
      });
  return reshape(b, narrow(b, reshape(b, weights, {product(view)}), 0, 0, count), {rows, columns});
}

} // namespace tensorc
