// Stores tied embeddings once: the kernel that looks rows up reads the panels that a product has
// packed of the same table. A row then spans a cache line for each element, which is little beside
// the product, since that reads the whole table.

#include "compiler/Dialect/Attributes.h"
#include "compiler/Support/Constants.h"
#include "compiler/Support/Formula.h"
#include "compiler/Support/Index.h"
#include "compiler/Target/Packing.h"
#include "compiler/Tile/ExactHalves.h"
#include "compiler/Tile/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace tensorc {
#define GEN_PASS_DEF_SHAREWEIGHTSPASS
#include "compiler/Tile/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;

/// Whether each row of the source is a column of the panels, and no element has lost anything.
static bool holdsRowsAsColumns(PackedAttr packed, const PackedLayout &layout) {
  ElementsAttr source = packed.getSource();
  if (!layout.batch.empty() || layout.depth.size() != 1 || layout.depthGroup != 1 ||
      layout.conversion == PackedLayout::Conversion::Balance || layout.offset != 0 ||
      layout.depth[0].stride != 1 || layout.columns.stride != layout.depth[0].size ||
      layout.columns.size * layout.columns.stride != source.getNumElements())
    return false;
  Type stored = packed.getType().getElementType();
  if (stored == source.getElementType())
    return true;
  FailureOr<ConstantData> data = ConstantData::get(source);
  return source.getElementType().isF32() && succeeded(data) &&
         fitsExactly(data->getBytes(), cast<FloatType>(stored));
}

static void loadFromPanels(memref::LoadOp load, const PackedLayout &layout) {
  ImplicitLocOpBuilder b(load.getLoc(), load);
  Index position(b, load.getIndices().front());
  int64_t length = layout.columns.stride, width = layout.width;
  Index row = position / length;
  Index offset = (row / width * length + position % length) * width + row % width;
  Formula stored(b, b.getLoc(), memref::LoadOp::create(b, load.getMemRef(), offset.toValue(b)));
  load.replaceAllUsesWith(Value(stored.to(load.getType())));
  load.erase();
}

static void share(OpOperand &table, func::FuncOp kernel, PackedAttr packed) {
  BlockArgument argument = kernel.getArgument(table.getOperandNumber());
  PackedLayout layout = *PackedLayout::fromKey(packed.getLayout());
  if (!llvm::all_of(argument.getUsers(), llvm::IsaPred<memref::LoadOp>) ||
      !holdsRowsAsColumns(packed, layout))
    return;
  argument.setType(LaunchOp::getFlatType(packed.getType()));
  kernel.setType(FunctionType::get(kernel.getContext(), kernel.front().getArgumentTypes(), {}));
  for (Operation *load : llvm::to_vector(argument.getUsers()))
    loadFromPanels(cast<memref::LoadOp>(load), layout);
  OpBuilder b(table.getOwner());
  table.set(arith::ConstantOp::create(b, table.get().getLoc(), packed));
}

namespace {
struct ShareWeightsPass : tensorc::impl::ShareWeightsPassBase<ShareWeightsPass> {
  void runOnOperation() override {
    DenseMap<Attribute, PackedAttr> packings;
    llvm::MapVector<StringAttr, SmallVector<LaunchOp>> launches;
    getOperation().walk([&](LaunchOp launch) {
      launches[launch.getKernelAttr().getAttr()].push_back(launch);
      for (Value input : launch.getInputs())
        if (auto packed = dyn_cast_or_null<PackedAttr>(getConstantTensor(input)))
          packings.try_emplace(packed.getSource(), packed);
    });
    SymbolTable symbols(getOperation());
    for (auto &[name, users] : launches)
      if (users.size() == 1)
        for (OpOperand &input : users.front().getInputsMutable())
          if (PackedAttr packed = packings.lookup(getConstantTensor(input.get())))
            share(input, symbols.lookup<func::FuncOp>(name), packed);
  }
};
} // namespace
