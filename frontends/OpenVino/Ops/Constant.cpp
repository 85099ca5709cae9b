#include "compiler/Support/Constants.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Core/StoredElements.h"
#include "frontends/Builder/Core/TensorLimits.h"
#include "frontends/Builder/Indexing/Pattern.h"
#include "frontends/Builder/Math/Elementwise.h"
#include "frontends/Builder/Math/Random.h"
#include "frontends/OpenVino/GraphImporter.h"
#include "frontends/OpenVino/OpTable.h"

namespace tensorc::openvino {

/// The levels of the 4-bit NormalFloat type, which are quantiles of a normal distribution.
static constexpr std::array normalFloatLevels = {
    -1.0F,         -0.6961928F, -0.52507305F, -0.3949175F, -0.28444138F, -0.18477343F,
    -0.091050036F, 0.0F,        0.0795803F,   0.1609302F,  0.2461123F,   0.33791524F,
    0.44070983F,   0.562617F,   0.72295684F,  1.0F};

static FailureOr<Tensor> readConstant(Layer &layer, Builder &b, Type type) {
  SmallVector<int64_t> shape = layer.integers("shape");
  int64_t offset = layer.integer("offset");
  int64_t size = layer.integer("size");
  llvm::Expected<int64_t> count = countElements(shape, type);
  if (!count)
    return b.error(toString(count.takeError()));
  int64_t needed = (*count * getStoredBits(type) + 7) / 8;
  if (size < needed)
    return b.error("its shape needs " + Twine(needed) + " bytes, but its size is " + Twine(size));
  GraphImporter &importer = layer.getImporter();
  FailureOr<ArrayRef<char>> bytes =
      needed ? importer.readWeights(offset, needed) : ArrayRef<char>();
  if (b.hasFailed())
    return failure();

  auto stored = RankedTensorType::get(shape, getStorageType(type));
  StringRef name = layer.getRecord().name;
  if (!needsUnpacking(type))
    return b.constant(createConstant(stored, name, *bytes, importer.getWeights()), type);
  auto fill = [&](MutableArrayRef<char> elements) { unpackElements(*bytes, type, elements); };
  return b.constant(createConstant(stored, name, fill), type);
}

/// No other op takes NormalFloat, so such a constant becomes the `f32` that it stands for.
static FailureOr<Tensor> readNormalFloats(Layer &layer, Builder &b) {
  FailureOr<Tensor> codes = readConstant(layer, b, b.getIntegerType(4, /*isSigned=*/false));
  if (failed(codes))
    return failure();
  auto type = RankedTensorType::get({std::ssize(normalFloatLevels)}, b.getF32Type());
  Tensor levels =
      b.constant(DenseElementsAttr::get(type, ArrayRef<float>(normalFloatLevels)), b.getF32Type());
  return map(b, {*codes}, b.getF32Type(),
             [&](ArrayRef<Scalar> e) { return b.extract(levels, {e[0].widen()}); });
}

static FailureOr<Tensor> importConst(Layer &layer, Builder &b) {
  if (layer.string("element_type").equals_insensitive("nf4"))
    return readNormalFloats(layer, b);
  FailureOr<Type> type = layer.type("element_type");
  if (failed(type))
    return failure();
  return readConstant(layer, b, *type);
}

static FailureOr<Tensor> importShapeOf(Layer &layer, Builder &b) {
  FailureOr<Type> type = layer.type("output_type", "i64");
  if (failed(type))
    return failure();
  return convert(b, b.fromDims(layer.input(0).shape), *type);
}

static FailureOr<Tensor> importRange(Layer &layer, Builder &b) {
  FailureOr<Type> type =
      layer.getOpset() < 4 ? layer.input(0).elementType : layer.type("output_type");
  if (failed(type))
    return failure();
  auto bound = [&](size_t index) { return layer.scalar(index).to(getComputeType(*type)); };
  return convert(b, range(b, bound(0), bound(1), bound(2)), *type);
}

static FailureOr<Tensor> importEye(Layer &layer, Builder &b) {
  FailureOr<Type> type = layer.type("output_type");
  FailureOr<Shape> shape = layer.dims(3);
  if (b.hasFailed())
    return failure();
  shape->append({layer.dim(0), layer.dim(1)});
  for (const Dim &size : *shape)
    b.require(le(0, size), "a size is {0}", size);
  if (b.hasFailed())
    return failure();
  return eye(b, *shape, *type, layer.dim(2));
}

static FailureOr<Tensor> importOneHot(Layer &layer, Builder &b) {
  const Tensor &indices = layer.input(0);
  FailureOr<int64_t> axis = layer.axis("axis", {}, indices.getRank() + 1);
  bool wraps = layer.choice<bool>("negative_indices_mode",
                                  {{"ignore_negative", false}, {"normalize", true}});
  if (failed(axis))
    return failure();
  Dim depth = layer.dim(1);
  return oneHot(b, wraps ? wrapNegatives(b, indices, depth) : indices, depth, layer.scalar(3),
                layer.scalar(2), *axis);
}

static FailureOr<Tensor> importRandomUniform(Layer &layer, Builder &b) {
  FailureOr<Type> type = layer.type("output_type");
  FailureOr<Shape> shape = layer.sizes(0);
  if (b.hasFailed())
    return failure();
  if (!isFloat(*type))
    return b.error("random integers are not supported");
  return randomUniform(b, *shape, *type, layer.scalar(1), layer.scalar(2),
                       layer.integer("global_seed", 0) ^ layer.integer("op_seed", 0));
}

void addConstantOps(OpTable &ops) {
  ops.add("Const", {1, ""}, importConst);
  ops.add("Constant", {1, ""}, importConst);
  ops.add("Eye", {9, "iii|i"}, importEye);
  ops.add("OneHot", {1, "iiTT"}, importOneHot);
  ops.add("RandomUniform", {8, "iNN"}, importRandomUniform);
  ops.add("Range", {1, "NNN"}, importRange);
  ops.add("Range", {4, "nnn"}, importRange);
  ops.add("ShapeOf", {1, "t"}, importShapeOf);
}

} // namespace tensorc::openvino
