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

FailureOr<uint64_t> WeightSection::place(ElementsAttr value) {
  if (auto found = offsets.find(value); found != offsets.end())
    return found->second;
  auto packed = dyn_cast<PackedAttr>(value);
  ElementsAttr source = packed ? packed.getSource() : value;
  FailureOr<ConstantData> data = ConstantData::get(source);
  if (failed(data))
    return failure();
  uint64_t offset = offsets[value] = size;
  size +=
      llvm::alignTo(value.getNumElements() * getElementBytes(value.getElementType()), alignment);
  weights.push_back({std::move(*data), getElementBytes(source.getElementType()),
                     packed ? PackedLayout::fromKey(packed.getLayout()) : std::nullopt});
  return offset;
}

LogicalResult WeightSection::extractFrom(ModuleOp module) {
  IRRewriter rewriter(module.getContext());
  auto pointer = LLVM::LLVMPointerType::get(module.getContext());
  SymbolTable symbols(module);
  rewriter.setInsertionPointToStart(module.getBody());
  auto base = LLVM::GlobalOp::create(rewriter, module.getLoc(), pointer, /*isConstant=*/true,
                                     LLVM::Linkage::External, weightsBaseSymbol, Attribute());
  base.setVisibility_(LLVM::Visibility::Hidden);

  // Weights lie in the order of their first use, so that a run streams through memory.
  SetVector<Operation *> moved;
  WalkResult walk = module.walk([&](LLVM::AddressOfOp address) {
    auto global = symbols.lookup<LLVM::GlobalOp>(address.getGlobalName());
    ElementsAttr value = global ? getWeight(global) : nullptr;
    if (!value)
      return WalkResult::advance();
    FailureOr<uint64_t> offset = place(value);
    if (failed(offset))
      return WalkResult(emitError(global.getLoc())
                        << "the data of the constant '" << global.getSymName() << "' was elided");
    Location loc = address.getLoc();
    rewriter.setInsertionPoint(address);
    Value start = LLVM::LoadOp::create(rewriter, loc, pointer,
                                       LLVM::AddressOfOp::create(rewriter, loc, base));
    Value distance = LLVM::ConstantOp::create(rewriter, loc, rewriter.getI64Type(),
                                              static_cast<int64_t>(*offset));
    rewriter.replaceOpWithNewOp<LLVM::GEPOp>(address, pointer, rewriter.getI8Type(), start,
                                             distance);
    moved.insert(global);
    return WalkResult::advance();
  });
  for (Operation *global : moved)
    rewriter.eraseOp(global);
  return failure(walk.wasInterrupted());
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
