// Moves each group of generics into a private function, with the views that it reads through and
// the tensors that it starts from. Weights and sizes are arguments, so that layers which differ
// only in those share one function and are compiled once.

#include "compiler/Dialect/Attributes.h"
#include "compiler/Fuse/Grouping.h"
#include "compiler/Fuse/Passes.h"
#include "compiler/Support/Blame.h"
#include "compiler/Support/Constants.h"
#include "compiler/Support/DeadOps.h"
#include "compiler/Support/Generics.h"
#include "compiler/Support/Remarks.h"
#include "compiler/Support/Signature.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

namespace tensorc {
#define GEN_PASS_DEF_OUTLINEKERNELSPASS
#include "compiler/Fuse/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;
using linalg::GenericOp;

static bool isStrided(Value tensor) {
  if (auto expand = tensor.getDefiningOp<tensor::ExpandShapeOp>())
    return isStrided(expand.getSrc());
  return tensor.getDefiningOp<tensor::ExtractSliceOp>();
}

/// Whether the op that defines an operand is repeated inside the kernel.
static bool isTakenIn(OpOperand &use) {
  Value value = use.get();
  if (!isa<ShapedType>(value.getType()))
    return value.getDefiningOp<arith::ConstantOp>();
  if (auto generic = dyn_cast<GenericOp>(use.getOwner()); generic && generic.isDpsInit(&use))
    return value.getDefiningOp<tensor::EmptyOp>() || getFillValue(value);
  return isStrided(value) || value.getDefiningOp<tensor::PadOp>();
}

static StringRef describe(ArrayRef<Operation *> members) {
  auto generics = llvm::map_to_vector(llvm::make_filter_range(members, llvm::IsaPred<GenericOp>),
                                      llvm::CastTo<GenericOp>);
  if (llvm::any_of(llvm::drop_begin(generics), hasWindow))
    return isContraction(generics.front()) ? "conv_window" : "window";
  if (hasWindow(generics.front()) && !isElementwise(generics.front()))
    return isContraction(generics.front()) && !getFreeLoops(generics.front(), 1).empty() ? "conv"
                                                                                         : "window";
  if (size_t contractions = llvm::count_if(generics, isContraction))
    return contractions == 1 ? "matmul" : "attention";
  if (llvm::all_of(generics, isElementwise))
    return "map";
  return generics.size() == 1 ? "reduce" : "rows";
}

namespace {
/// Builds the function of one kernel, outside any module.
class KernelBuilder {
public:
  KernelBuilder(ArrayRef<Operation *> members, Location loc)
      : function(func::FuncOp::create(loc, "", FunctionType::get(loc.getContext(), {}, {}))),
        b(OpBuilder::atBlockEnd(function.addEntryBlock())) {
    for (Operation *member : members) {
      Operation *copy = cloneWithOperands(member);
      inside.map(member->getResults(), copy->getResults());
      for (Value result : member->getResults())
        if (llvm::any_of(result.getUsers(),
                         [&](Operation *user) { return !llvm::is_contained(members, user); }))
          results.push_back(result);
    }
    auto returned = llvm::map_to_vector(results, [&](Value v) { return inside.lookup(v); });
    func::ReturnOp::create(b, loc, returned);
    function.setType(b.getFunctionType(ValueRange(operands), ValueRange(results)));
    function.setPrivate();
    function->setAttr(kernelName, b.getUnitAttr());
    for (auto [position, operand] : llvm::enumerate(operands))
      if (isa<ShapedType>(operand.getType()) && getConstantTensor(operand))
        function.setArgAttr(position, constantArgumentName, b.getUnitAttr());
  }

  func::FuncOp function;
  SmallVector<Value> operands;
  SmallVector<Value> results;

private:
  Value bringIn(OpOperand &use) {
    Value value = use.get();
    if (Value known = inside.lookupOrNull(value);
        known && value.getDefiningOp() && !isa<BlockArgument>(known))
      return known;
    if (isTakenIn(use)) {
      Value copy = cloneWithOperands(value.getDefiningOp())->getResult(0);
      // Inits are not shared: each op gets storage of its own.
      if (!isa<tensor::EmptyOp, GenericOp>(value.getDefiningOp()))
        inside.map(value, copy);
      return copy;
    }
    if (!inside.contains(value)) {
      operands.push_back(value);
      inside.map(value, function.front().addArgument(value.getType(), value.getLoc()));
    }
    return inside.lookup(value);
  }

  Operation *cloneWithOperands(Operation *op) {
    IRMapping captures;
    visitUsedValuesDefinedAbove(op->getRegions(),
                                [&](OpOperand *use) { captures.map(use->get(), bringIn(*use)); });
    auto brought =
        llvm::map_to_vector(op->getOpOperands(), [&](OpOperand &use) { return bringIn(use); });
    Operation *copy = b.clone(*op, captures);
    copy->setOperands(brought);
    return copy;
  }

  OpBuilder b;
  IRMapping inside;
};

class KernelTable {
public:
  explicit KernelTable(ModuleOp module) : symbols(module) {}

  /// Adds `kernel` to the module, unless an identical one is there already. Returns the one to
  /// call.
  func::FuncOp intern(func::FuncOp kernel, StringRef kind) {
    SmallVector<func::FuncOp> &alike = kernels[kernel.getFunctionType()];
    for (func::FuncOp other : alike)
      if (other.getArgAttrsAttr() == kernel.getArgAttrsAttr() &&
          OperationEquivalence::isRegionEquivalentTo(&other.getBody(), &kernel.getBody(),
                                                     OperationEquivalence::IgnoreLocations)) {
        kernel.erase();
        return other;
      }
    kernel.setName((kind + "_" + Twine(count++)).str());
    symbols.insert(kernel);
    return alike.emplace_back(kernel);
  }

private:
  SymbolTable symbols;
  DenseMap<Type, SmallVector<func::FuncOp>> kernels;
  unsigned count = 0;
};

struct OutlineKernelsPass : tensorc::impl::OutlineKernelsPassBase<OutlineKernelsPass> {
  void runOnOperation() override {
    func::FuncOp model = getModelFunction(getOperation());
    if (!model)
      return;
    eraseDeadOps(model);
    SmallVector<SmallVector<Operation *>> groups;
    DenseSet<Operation *> taken;
    // Contractions choose first, or a small op before one could take its epilogue.
    SmallVector<GenericOp> roots = collect<GenericOp>(model);
    SmallVector<GenericOp> ordered =
        llvm::filter_to_vector(roots, [](GenericOp op) { return isHeavy(op) || feedsWindow(op); });
    ordered.append(roots);
    for (GenericOp root : ordered) {
      if (taken.contains(root) || llvm::all_of(root->getUses(), isTakenIn))
        continue;
      Blame blame(root.getLoc());
      // A fill stands alone, since other kernels may take it in.
      groups.push_back(growKernel(root, taken));
      if (getFillValue(root.getResult(0)) && !root->hasOneUse())
        groups.back() = {root};
      taken.insert_range(groups.back());
    }
    // Kernels are numbered in program order.
    DenseMap<Operation *, size_t> positions;
    for (auto [position, root] : llvm::enumerate(roots))
      positions[root] = position;
    llvm::sort(groups,
               [&](const auto &a, const auto &b) { return positions[a[0]] < positions[b[0]]; });
    KernelTable table(getOperation());
    for (ArrayRef<Operation *> members : groups)
      outline(members, table);
    eraseDeadOps(model);
  }

  static void outline(ArrayRef<Operation *> members, KernelTable &table) {
    OpBuilder b(members.back());
    Location loc = b.getFusedLoc(llvm::map_to_vector(members, std::mem_fn(&Operation::getLoc)));
    Blame blame(loc);
    KernelBuilder kernel(members, loc);
    func::FuncOp function = table.intern(kernel.function, describe(members));
    if (members.size() > 1)
      remarkPassed(loc, "fuse", "fused into kernel " + function.getName());
    auto call = func::CallOp::create(b, loc, function, kernel.operands);
    for (auto [result, replacement] : llvm::zip(kernel.results, call.getResults()))
      result.replaceUsesWithIf(replacement, [&](OpOperand &use) {
        return !isTakenIn(use) && !llvm::is_contained(members, use.getOwner());
      });
    for (Operation *member : llvm::reverse(members))
      if (member->use_empty())
        member->erase();
  }
};
} // namespace
