#include "compiler/Tile/Parameters.h"

#include "compiler/Dialect/Attributes.h"
#include "compiler/Support/Constants.h"
#include "compiler/Target/Balance.h"
#include "compiler/Tile/Overflow.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace tensorc;

Value Parameters::get(SmallVector<Parameter> &list, size_t before, const Parameter &parameter,
                      Type type) {
  size_t position = llvm::find(list, parameter) - list.begin();
  if (position == list.size()) {
    list.push_back(parameter);
    (void)tiled.insertArgument(before + position, type, {}, tiled.getLoc());
  }
  return tiled.getArgument(before + position);
}

Value Parameters::getScalar(BlockArgument argument) {
  return get(scalars, 0, {argument}, argument.getType());
}

Value Parameters::getSize(BlockArgument argument, int64_t axis) {
  return get(scalars, 0, {argument, axis}, IndexType::get(argument.getContext()));
}

Value Parameters::getSetting(int64_t value) {
  return get(scalars, 0, {.setting = value}, IndexType::get(tiled.getContext()));
}

Value Parameters::getTrip() {
  return isInLoop ? get(scalars, 0, {}, IndexType::get(tiled.getContext())) : Value();
}

Value Parameters::getInput(BlockArgument argument) {
  return get(inputs, scalars.size(), {argument}, LaunchOp::getFlatType(argument.getType()));
}

static Type getPackedType(Type element, const PackedLayout &layout) {
  using enum PackedLayout::Conversion;
  Builder b(element.getContext());
  if (layout.part == PackedLayout::Part::ExcessIndex)
    return b.getI32Type();
  if (layout.conversion == ToF16 || layout.conversion == ToBf16)
    return layout.conversion == ToF16 ? b.getF16Type() : b.getBF16Type();
  return layout.bits == 0 ? element
                          : b.getIntegerType(8 * layout.getPackedBytes(getElementBytes(element)));
}

Value Parameters::getPacked(BlockArgument argument, const PackedLayout &layout) {
  return get(inputs, scalars.size(), {.source = argument, .layout = layout},
             LaunchOp::getFlatType(getPackedType(getElementTypeOrSelf(argument), layout)));
}

Value Parameters::addOutput(Value like, bool updates) {
  if (updates)
    keeps.push_back(std::ssize(outputs));
  outputs.push_back(like);
  (void)tiled.insertArgument(tiled.getNumArguments(), LaunchOp::getFlatType(like.getType()), {},
                             like.getLoc());
  return tiled.getArguments().back();
}

/// A constant has at least one element.
template <typename Element>
static TypedAttr createArray(MLIRContext *context, const Twine &name,
                             std::vector<Element> elements) {
  elements.resize(std::max<size_t>(elements.size(), 1));
  auto type =
      RankedTensorType::get(std::ssize(elements), IntegerType::get(context, 8 * sizeof(Element)));
  return createConstant(type, name.str(), [&](MutableArrayRef<char> bytes) {
    std::memcpy(bytes.data(), elements.data(), bytes.size());
  });
}

static TypedAttr createRowScales(MLIRContext *context, const Twine &name,
                                 std::vector<float> scales) {
  for (size_t k : llvm::seq(scales.size()))
    scales.push_back(k % BalancedRows::step == 0);
  auto type = RankedTensorType::get(std::ssize(scales), Float32Type::get(context));
  return createConstant(type, name.str(), [&](MutableArrayRef<char> bytes) {
    std::memcpy(bytes.data(), scales.data(), bytes.size());
  });
}

/// A weight of this size is packed only as it is written.
static constexpr int64_t deferredElements = 16384;

static FailureOr<TypedAttr> pack(Value weight, const PackedLayout &layout) {
  using Part = PackedLayout::Part;
  ElementsAttr constant = getConstantTensor(weight);
  if (!constant)
    return emitError(weight.getLoc(), "a kernel's constant argument is not a constant");
  MLIRContext *context = weight.getContext();
  auto getKnown = [&](Part part) -> TypedAttr & {
    PackedLayout own = layout;
    own.part = part;
    return context->getLoadedDialect<TensorcDialect>()
        ->packedWeights[{constant, DenseI64ArrayAttr::get(context, own.getKey())}];
  };
  if (TypedAttr packed = getKnown(layout.part))
    return packed;
  FailureOr<ConstantData> data = ConstantData::get(constant);
  if (failed(data))
    return emitError(weight.getLoc(), "the weights were elided; write them with --stop-after");
  auto resource = dyn_cast<DenseResourceElementsAttr>(constant);
  std::string name = resource ? resource.getRawHandle().getKey().str() : "weights";
  if (layout.part == Part::RowScales)
    return getKnown(layout.part) = createRowScales(context, name + "_row_scales",
                                                   findRowScales(layout, data->getBytes().data()));
  Type element = constant.getElementType();
  bool isSplit = layout.part != Part::Whole;
  auto type =
      RankedTensorType::get(layout.getShape(), isSplit ? element : getPackedType(element, layout));
  // How many steps are split off is known only once the weights have been packed.
  if (resource && !isSplit && type.getNumElements() >= deferredElements)
    return TypedAttr(PackedAttr::get(context, constant, layout.getKey(), type));
  Excess excess;
  TypedAttr packed = createConstant(type, name + "_packed", [&](MutableArrayRef<char> bytes) {
    layout.pack(data->getBytes().data(), bytes.data(), getElementBytes(element));
    if (isSplit)
      excess = splitExcess(layout, bytes);
  });
  getKnown(isSplit ? Part::Fitting : Part::Whole) = packed;
  if (isSplit) {
    getKnown(Part::Excess) = createArray(context, name + "_excess", std::move(excess.steps));
    getKnown(Part::ExcessIndex) =
        createArray(context, name + "_excess_index", std::move(excess.index));
  }
  return getKnown(layout.part);
}

std::optional<Dim> Parameters::findArgument(Value parameter, func::CallOp call,
                                            DimAnalysis &dims) const {
  auto own = dyn_cast<BlockArgument>(parameter);
  if (!own || !scalars[own.getArgNumber()].source)
    return std::nullopt;
  const Parameter &scalar = scalars[own.getArgNumber()];
  Value operand = call.getOperand(cast<BlockArgument>(scalar.source).getArgNumber());
  return scalar.axis < 0 ? dims.get(operand) : dims.getSize(operand, scalar.axis);
}

LogicalResult Parameters::replaceCall(func::CallOp call) const {
  ImplicitLocOpBuilder b(call.getLoc(), call);
  auto supply = [&](Value inside) -> Value {
    if (!inside)
      return cast<scf::ForOp>(call->getParentOp()).getInductionVar();
    if (auto argument = dyn_cast<BlockArgument>(inside))
      return call.getOperand(argument.getArgNumber());
    return b.clone(*inside.getDefiningOp())->getResult(0);
  };
  SmallVector<Value> scalarOperands, inputOperands, outputOperands;
  for (const Parameter &scalar : scalars) {
    Value value =
        scalar.setting ? arith::ConstantIndexOp::create(b, *scalar.setting) : supply(scalar.source);
    scalarOperands.push_back(scalar.axis < 0 ? value
                                             : b.createOrFold<tensor::DimOp>(value, scalar.axis));
  }
  for (const Parameter &input : inputs) {
    Value operand = supply(input.source);
    if (input.layout) {
      FailureOr<TypedAttr> packed = pack(operand, *input.layout);
      if (failed(packed))
        return failure();
      operand = arith::ConstantOp::create(b, operand.getLoc(), *packed);
    }
    inputOperands.push_back(operand);
  }
  for (auto [position, like] : llvm::enumerate(outputs)) {
    auto type = cast<RankedTensorType>(like.getType());
    SmallVector<Value> sizes;
    if (llvm::is_contained(keeps, position)) {
      outputOperands.push_back(supply(like));
      continue;
    }
    if (auto empty = like.getDefiningOp<tensor::EmptyOp>())
      sizes = llvm::map_to_vector(empty.getDynamicSizes(), supply);
    else
      for (int64_t axis : llvm::seq(type.getRank()))
        if (type.isDynamicDim(axis))
          sizes.push_back(tensor::DimOp::create(b, supply(like), axis));
    outputOperands.push_back(tensor::EmptyOp::create(b, type, sizes));
  }
  call->replaceAllUsesWith(LaunchOp::create(b, call.getResultTypes(), call.getCallee(),
                                            scalarOperands, inputOperands, outputOperands, keeps));
  call.erase();
  return success();
}
