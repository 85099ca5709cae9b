#include "compiler/Emit/Weights.h"

#include "compiler/Dialect/Attributes.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace tensorc;

/// A small constant stays with LLVM, which may fold its elements into the code.
static ElementsAttr getWeight(LLVM::GlobalOp global) {
  auto value = dyn_cast_if_present<ElementsAttr>(global.getValueOrNull());
  if (!value || !global.getConstant())
    return nullptr;
  return value.getNumElements() > 64 || !isa<DenseElementsAttr>(value) ? value : nullptr;
}

static std::optional<PackedLayout> getLayout(ElementsAttr value) {
  auto packed = dyn_cast<PackedAttr>(value);
  return packed ? PackedLayout::fromKey(packed.getLayout()) : std::nullopt;
}

static ElementsAttr getSource(ElementsAttr value) {
  auto packed = dyn_cast<PackedAttr>(value);
  return packed ? packed.getSource() : value;
}

static bool isTransformed(ElementsAttr value) {
  std::optional<PackedLayout> layout = getLayout(value);
  return layout && layout->winogradTile != 0;
}

/// Joins the ranges that touch.
static SmallVector<WeightRange> coalesce(SmallVector<WeightRange> ranges) {
  std::ranges::sort(ranges, {}, &WeightRange::offset);
  SmallVector<WeightRange> joined;
  for (auto [offset, bytes] : ranges) {
    if (joined.empty() || joined.back().offset + joined.back().bytes < offset)
      joined.push_back({offset, 0});
    joined.back().bytes = offset + bytes - joined.back().offset;
  }
  return joined;
}

FailureOr<WeightRange> WeightSection::place(ElementsAttr value) {
  if (auto found = places.find(value); found != places.end())
    return found->second;
  ElementsAttr source = getSource(value);
  FailureOr<ConstantData> data = ConstantData::get(source);
  if (failed(data))
    return failure();
  uint64_t bytes =
      llvm::alignTo(value.getNumElements() * getElementBytes(value.getElementType()), alignment);
  weights.push_back({std::move(*data), getElementBytes(source.getElementType()), getLayout(value)});
  return places[value] = {std::exchange(size, size + bytes), bytes};
}

FailureOr<SmallVector<WeightRange>> WeightSection::extractFrom(ModuleOp module) {
  IRRewriter rewriter(module.getContext());
  auto pointer = LLVM::LLVMPointerType::get(module.getContext());
  SymbolTable symbols(module);
  rewriter.setInsertionPointToStart(module.getBody());
  auto base = LLVM::GlobalOp::create(rewriter, module.getLoc(), pointer, /*isConstant=*/true,
                                     LLVM::Linkage::External, weightsBaseSymbol, Attribute());
  base.setVisibility_(LLVM::Visibility::Hidden);

  struct Use {
    LLVM::AddressOfOp address;
    LLVM::GlobalOp global;
    ElementsAttr value;
  };
  SmallVector<Use> uses;
  DenseSet<Attribute> transformedSources;
  module.walk([&](LLVM::AddressOfOp address) {
    auto global = symbols.lookup<LLVM::GlobalOp>(address.getGlobalName());
    if (ElementsAttr value = global ? getWeight(global) : nullptr) {
      uses.push_back({address, global, value});
      if (isTransformed(value))
        transformedSources.insert(getSource(value));
    }
  });
  // Weights lie in the order of their first use, so that a run streams through memory. Last come
  // the filters that a Winograd convolution reads only for its rare direct sums.
  auto isUsual = [&](const Use &use) {
    return isTransformed(use.value) || !transformedSources.contains(getSource(use.value));
  };
  std::ranges::stable_partition(uses, isUsual);

  SetVector<Operation *> moved;
  SmallVector<WeightRange> usual;
  for (Use &use : uses) {
    FailureOr<WeightRange> range = place(use.value);
    if (failed(range))
      return emitError(use.global.getLoc())
             << "the data of the constant '" << use.global.getSymName() << "' was elided";
    if (isUsual(use))
      usual.push_back(*range);
    Location loc = use.address.getLoc();
    rewriter.setInsertionPoint(use.address);
    Value start = LLVM::LoadOp::create(rewriter, loc, pointer,
                                       LLVM::AddressOfOp::create(rewriter, loc, base));
    Value distance = LLVM::ConstantOp::create(rewriter, loc, rewriter.getI64Type(),
                                              static_cast<int64_t>(range->offset));
    rewriter.replaceOpWithNewOp<LLVM::GEPOp>(use.address, pointer, rewriter.getI8Type(), start,
                                             distance);
    moved.insert(use.global);
  }
  for (Operation *global : moved)
    rewriter.eraseOp(global);
  return coalesce(std::move(usual));
}

void WeightSection::write(raw_ostream &os) const {
  for (const Weight &weight : weights) {
    uint64_t written = 0;
    auto append = [&](std::span<const char> bytes) {
      os.write(bytes.data(), bytes.size());
      written += bytes.size();
    };
    if (weight.layout)
      weight.layout->pack(weight.data.getBytes().data(), weight.elementBytes, append);
    else
      append(weight.data.getBytes());
    os.write_zeros(llvm::offsetToAlignment(written, llvm::Align(alignment)));
  }
}
