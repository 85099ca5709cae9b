// Compiles kernels once that differ only in constants: a layer's scale, a column's offset, the
// length of a table. Those become arguments. Kernels on tensors of different types can be among
// them, since their buffers are flat.

#include "compiler/Support/OpKinds.h"
#include "compiler/Support/Skeleton.h"
#include "compiler/Tile/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

#include <map>

namespace tensorc {
#define GEN_PASS_DEF_MERGEKERNELSPASS
#include "compiler/Tile/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;

namespace {
struct Variant {
  func::FuncOp kernel;
  ArrayRef<LaunchOp> launches;
  /// The uses of its constants.
  SmallVector<OpOperand *> uses;
};
} // namespace

static TypedAttr getConstant(OpOperand *use) {
  return use->get().getDefiningOp<arith::ConstantOp>().getValue();
}

/// Whether the code for this use is better for knowing the constant.
static bool shapesCode(OpOperand *use) {
  Operation *user = use->getOwner();
  return isIntegerDivision(user) || isa<math::MathDialect>(user->getDialect()) ||
         isa<linalg::FillOp, scf::ForOp, arith::MulIOp, arith::MaximumFOp, arith::MinimumFOp,
             arith::MaxNumFOp, arith::MinNumFOp>(user) ||
         !use->get().getType().isIntOrIndexOrFloat();
}

/// Keeps the first kernel, and gives it an argument for each constant on which they disagree.
static void merge(ArrayRef<Variant> variants) {
  func::FuncOp kept = variants.front().kernel;
  unsigned scalarCount = LaunchOp(variants.front().launches.front()).getScalars().size();
  DenseMap<Attribute, Value> arguments;
  for (auto [position, use] : llvm::enumerate(variants.front().uses)) {
    auto values = llvm::map_to_vector(
        variants, [&](const Variant &one) -> Attribute { return getConstant(one.uses[position]); });
    if (llvm::all_equal(values))
      continue;
    Value &argument = arguments[ArrayAttr::get(kept.getContext(), values)];
    if (!argument) {
      (void)kept.insertArgument(scalarCount, use->get().getType(), {}, kept.getLoc());
      argument = kept.getArgument(scalarCount++);
      for (auto [variant, value] : llvm::zip(variants, values))
        for (LaunchOp launch : variant.launches) {
          OpBuilder b(launch);
          launch.getScalarsMutable().append(
              arith::ConstantOp::create(b, launch.getLoc(), cast<TypedAttr>(value)).getResult());
        }
    }
    use->set(argument);
  }
  for (Variant variant : variants.drop_front()) {
    for (LaunchOp launch : variant.launches)
      launch.setKernel(kept.getName());
    variant.kernel.erase();
  }
}

namespace {
struct MergeKernelsPass : tensorc::impl::MergeKernelsPassBase<MergeKernelsPass> {
  void runOnOperation() override {
    llvm::MapVector<StringAttr, SmallVector<LaunchOp>> launches;
    getOperation().walk([&](LaunchOp op) { launches[op.getKernelAttr().getAttr()].push_back(op); });
    SymbolTable symbols(getOperation());
    using Words = std::vector<uintptr_t>;
    llvm::MapVector<Words, SmallVector<Variant>, std::map<Words, unsigned>> kinds;
    for (auto &[name, users] : launches) {
      auto kernel = symbols.lookup<func::FuncOp>(name);
      if (!kernel.getBody().hasOneBlock())
        continue;
      Skeleton skeleton(kernel.front());
      skeleton.words.push_back(users.front().getScalars().size());
      for (OpOperand *use : skeleton.openUses)
        skeleton.words.push_back(reinterpret_cast<uintptr_t>(
            shapesCode(use) ? getConstant(use).getAsOpaquePointer()
                            : use->get().getType().getAsOpaquePointer()));
      kinds[skeleton.words].push_back({kernel, users, skeleton.openUses});
    }
    for (ArrayRef<Variant> variants : llvm::make_second_range(kinds))
      merge(variants);
  }
};
} // namespace
