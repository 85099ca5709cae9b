#include "compiler/Dialect/Attributes.h"

#include "compiler/Support/Constants.h"
#include "compiler/Support/Signature.h"
#include "compiler/Support/Structure.h"
#include "compiler/Target/MicroKernel.h"
#include "compiler/Target/Packing.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/ADT/TypeSwitch.h"

#define GET_ATTRDEF_CLASSES
#include "compiler/Dialect/Attributes.cpp.inc"

using namespace tensorc;
using EmitError = function_ref<InFlightDiagnostic()>;

void TensorcDialect::registerAttributes() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "compiler/Dialect/Attributes.cpp.inc"
      >();
}

Target tensorc::readTarget(Operation *op) {
  while (op->getParentOp())
    op = op->getParentOp();
  Target target;
  auto fields = op->getAttrOfType<TargetAttr>(targetName);
  if (!fields)
    return target;
  auto read = [](StringAttr given, const std::string &usual) {
    return given ? given.str() : usual;
  };
  FloatType precision = fields.getPrecision();
  return {.triple = read(fields.getTriple(), target.triple),
          .cpu = read(fields.getCpu(), target.cpu),
          .features = read(fields.getFeatures(), target.features),
          .strictMath = fields.getStrictMath(),
          .l1Bytes = fields.getL1Bytes().value_or(target.l1Bytes),
          .l2Bytes = fields.getL2Bytes().value_or(target.l2Bytes),
          .precision = !precision           ? Precision::F32
                       : precision.isBF16() ? Precision::Bf16
                                            : Precision::F16};
}

void tensorc::writeTarget(ModuleOp module, const Target &target) {
  module.getContext()->loadDialect<TensorcDialect>();
  Builder b(module.getContext());
  FloatType precision;
  if (target.precision != Precision::F32)
    precision = target.precision == Precision::Bf16 ? b.getBF16Type() : b.getF16Type();
  module->setAttr(targetName,
                  b.getAttr<TargetAttr>(b.getStringAttr(target.triple), b.getStringAttr(target.cpu),
                                        b.getStringAttr(target.features), target.strictMath,
                                        target.l1Bytes, target.l2Bytes, precision));
}

/// Sizes are multiplied with each other, so they must be far from overflow too.
static LogicalResult verifySizes(EmitError emitError, ArrayRef<std::optional<int64_t>> sizes) {
  constexpr int64_t largest = 1 << 30;
  for (std::optional<int64_t> size : sizes)
    if (size && (*size < 1 || *size > largest))
      return emitError() << "a size must lie between 1 and " << largest << ", but is " << *size;
  return success();
}

LogicalResult TargetAttr::verify(EmitError emitError, StringAttr, StringAttr, StringAttr, bool,
                                 std::optional<int64_t> l1Bytes, std::optional<int64_t> l2Bytes,
                                 FloatType precision) {
  if (precision && precision.getWidth() != 16)
    return emitError() << "the precision must be bf16 or f16, or be left out";
  constexpr int64_t smallestCache = 1024;
  if (std::min(l1Bytes.value_or(smallestCache), l2Bytes.value_or(smallestCache)) < smallestCache)
    return emitError() << "a cache must have at least " << smallestCache << " bytes";
  return verifySizes(emitError, {l1Bytes, l2Bytes});
}

LogicalResult CutAttr::verify(EmitError emitError, int64_t axis, int64_t least,
                              std::optional<int64_t> most, int64_t step) {
  if (axis < 0 || most.value_or(least) < least)
    return emitError() << "a cut needs an axis from 0 on, and `least` not above `most`";
  return verifySizes(emitError, {least, most, step});
}

LogicalResult ScheduleAttr::verify(EmitError emitError, Algorithm, ArrayRef<CutAttr> cuts,
                                   int64_t elements, int64_t leastPoints,
                                   std::optional<int64_t> mostPoints,
                                   std::optional<int64_t> parallelAxis, int64_t tasksPerThread) {
  llvm::SmallDenseSet<int64_t> axes;
  for (CutAttr cut : cuts)
    if (cut.getAxis() == parallelAxis || !axes.insert(cut.getAxis()).second)
      return emitError() << "axis " << cut.getAxis() << " is cut twice";
  return verifySizes(emitError, {elements, leastPoints, mostPoints, tasksPerThread});
}

LogicalResult GemmAttr::verify(EmitError emitError, StringRef microKernel,
                               std::optional<int64_t> blockDepth, bool, bool, bool,
                               FloatType storedAs, bool) {
  if (storedAs && storedAs.getWidth() != 16)
    return emitError() << "weights can be stored as bf16 or f16";
  if (!MicroKernel::find(microKernel))
    return emitError() << "there is no micro-kernel '" << microKernel << "'";
  return verifySizes(emitError, {blockDepth});
}

LogicalResult PackedAttr::verify(EmitError emitError, ElementsAttr source, ArrayRef<int64_t> fields,
                                 ShapedType type) {
  std::optional<PackedLayout> layout = PackedLayout::fromKey(fields);
  int64_t elementBytes = getElementBytes(source.getElementType());
  if (!layout || isa<PackedAttr>(source) || !layout->suits(source.getNumElements(), elementBytes) ||
      !type.hasStaticShape() || type.getNumElements() != computeProduct(layout->getShape()) ||
      getElementBytes(type.getElementType()) != layout->getPackedBytes(elementBytes))
    return emitError() << "the layout does not make " << type << " of " << source.getType();
  return success();
}

static bool matchesInteger(Attribute value, int64_t integer) {
  return isa<IntegerAttr>(value) && cast<IntegerAttr>(value).getValue() == integer;
}

static bool isKernel(Operation *op) { return isa<func::FuncOp>(op) && op->hasAttr(kernelName); }

LogicalResult TensorcDialect::verifyOperationAttribute(Operation *op, NamedAttribute attribute) {
  Attribute value = attribute.getValue();
  auto generic = dyn_cast<linalg::GenericOp>(op);
  bool isMark = isa<UnitAttr>(value), isReduction = generic && !isElementwise(generic);
  std::optional<bool> fits =
      llvm::StringSwitch<std::optional<bool>>(attribute.getName().strref())
          .Case(targetName, isa<ModuleOp>(op) && isa<TargetAttr>(value))
          .Case(stageName, isa<ModuleOp>(op) && isa<StringAttr>(value))
          .Case(Signature::attributeName, isa<ModuleOp>(op) && isa<DictionaryAttr>(value))
          .Case(kernelName, isKernel(op) && cast<func::FuncOp>(op).isPrivate() && isMark)
          .Case(scheduleName, isa<FunctionOpInterface>(op) && isa<ScheduleAttr>(value))
          .Case(weightBitsName,
                isa<ModuleOp>(op) && (matchesInteger(value, 8) || matchesInteger(value, 4)))
          .Case(roundsActivationsName, isa<linalg::LinalgOp>(op) && isMark)
          .Case(gemmName,
                (isReduction || isa<linalg::BatchReduceMatmulOp>(op)) && isa<GemmAttr>(value))
          .Case(smallActivationsName, isReduction && isMark)
          .Case(prefetchesName, generic && isMark)
          .Case(streamsName, isReduction && isMark)
          .Case(epilogueName, generic && !isReduction && isMark)
          .Default(std::nullopt);
  if (!fits)
    return op->emitError() << "unknown attribute " << attribute.getName();
  if (!*fits)
    return op->emitOpError() << "cannot have " << attribute.getName() << " = " << value;
  return success();
}

LogicalResult TensorcDialect::verifyRegionArgAttribute(Operation *op, unsigned, unsigned,
                                                       NamedAttribute attribute) {
  if (attribute.getName() != constantArgumentName)
    return op->emitError() << "unknown attribute " << attribute.getName() << " on an argument";
  if (!isKernel(op) || !isa<UnitAttr>(attribute.getValue()))
    return op->emitError() << attribute.getName()
                           << " takes no value, and marks a kernel's argument";
  return success();
}
