// Replaces each `memref.alloc` of the model's function with a view of the runtime's memory.
//
// A temporary whose size the prologue computes gets a slot of the arena, shared with others that
// are never in use with it. One that data sizes, or that a loop carries to its next iteration, gets
// a block of the pool. That is released after its last use; or, if it leaves its region, by a sweep
// on the back edge of the loop around it, or when the run ends. The temporaries of a phase, in
// which data gives no new size, share one block in slots like the arena's.

#include "compiler/Bufferize/Lifetimes.h"
#include "compiler/Bufferize/Passes.h"
#include "compiler/Bufferize/Prologue.h"
#include "compiler/Bufferize/Slots.h"
#include "compiler/Dialect/Ops.h"
#include "compiler/Support/Constants.h"
#include "compiler/Support/Signature.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

namespace tensorc {
#define GEN_PASS_DEF_PLANMEMORYPASS
#include "compiler/Bufferize/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;

/// The bytes of a buffer whose dynamic sizes are all 1.
static int64_t getStaticBytes(MemRefType type) {
  uint64_t bytes = getElementBytes(type.getElementType());
  for (int64_t size : type.getShape())
    if (ShapedType::isStatic(size))
      bytes = llvm::SaturatingMultiply<uint64_t>(bytes, size);
  return static_cast<int64_t>(std::min<uint64_t>(bytes, BufferBytesOp::limit));
}

static Value createBytes(OpBuilder &b, Location loc, int64_t scale, ValueRange factors) {
  if (factors.empty())
    return arith::ConstantIndexOp::create(
        b, loc, static_cast<int64_t>(llvm::alignTo(scale, BufferBytesOp::alignment)));
  return BufferBytesOp::create(b, loc, scale, factors);
}

static MemRefType getBlockType(Builder &b) {
  return MemRefType::get({ShapedType::kDynamic}, b.getI8Type());
}

static void replaceWithView(memref::AllocOp alloc, Value block, Value offset) {
  OpBuilder b(alloc);
  alloc->replaceAllUsesWith(memref::ViewOp::create(b, alloc.getLoc(), alloc.getType(), block,
                                                   offset, alloc.getDynamicSizes()));
}

namespace {
/// Evaluates sizes for typical inputs and data, to tell large buffers from small ones.
class SizeEstimator {
public:
  double estimateBytes(memref::AllocOp alloc) {
    auto bytes = static_cast<double>(getStaticBytes(alloc.getType()));
    for (Value size : alloc.getDynamicSizes()) {
      auto value = dyn_cast_or_null<IntegerAttr>(evaluate(size));
      bytes *= static_cast<double>(value ? std::max<int64_t>(value.getInt(), 1) : typicalSize);
    }
    return bytes;
  }

private:
  static constexpr int64_t typicalSize = 256;

  Attribute evaluate(Value value) {
    if (auto known = values.find(value); known != values.end())
      return known->second;
    Operation *op = value.getDefiningOp();
    if (!op || isa<memref::DimOp>(op) || !isShapeOp(op))
      return value.getType().isIndex() || value.getType().isInteger(64)
                 ? IntegerAttr::get(value.getType(), typicalSize)
                 : Attribute();
    auto operands = llvm::map_to_vector(op->getOperands(), [&](Value v) { return evaluate(v); });
    OwningOpRef<Operation *> copy = op->clone(); // Folding may change an op.
    SmallVector<OpFoldResult> results;
    Attribute result;
    if (succeeded(copy.get()->fold(operands, results)) && results.size() == 1) {
      auto same = dyn_cast<Value>(results.front());
      result = same ? evaluate(same) : cast<Attribute>(results.front());
    }
    return values[value] = result;
  }

  DenseMap<Value, Attribute> values;
};

/// Conditions that the prologue computes, each with the outcome that leads to an op.
using Guards = SmallVector<std::pair<Value, bool>, 1>;

/// The size of a slot: the largest of some products, each with its own dynamic factors. One counts
/// only in the runs that pass its guards.
class SlotSize {
public:
  /// `isChecked` says that the sizes are known to be valid where the slot's size is computed.
  void add(memref::AllocOp alloc, const Guards &guards, bool isChecked) {
    SmallVector<Value> factors(alloc.getDynamicSizes());
    auto *term = llvm::find_if(
        terms, [&](const Term &term) { return term.factors == factors && term.guards == guards; });
    if (term == terms.end())
      term = &terms.emplace_back(Term{factors, guards});
    term->scale = std::max(term->scale, getStaticBytes(alloc.getType()));
    term->isChecked |= isChecked;
  }

  Value create(OpBuilder &b, Location loc, Value zero) const {
    Value largest;
    for (Term term : terms) {
      // A size may be negative in a region that does not run, or until a later check reports it.
      if (!term.isChecked)
        for (Value &factor : term.factors)
          factor = b.createOrFold<arith::MaxSIOp>(loc, factor, zero);
      Value bytes = createBytes(b, loc, term.scale, term.factors);
      for (auto [condition, outcome] : term.guards)
        bytes = arith::SelectOp::create(b, loc, condition, outcome ? bytes : zero,
                                        outcome ? zero : bytes);
      largest = largest ? b.createOrFold<arith::MaxSIOp>(loc, largest, bytes) : bytes;
    }
    return largest;
  }

private:
  struct Term {
    SmallVector<Value> factors;
    Guards guards;
    int64_t scale = 0;
    bool isChecked = false;
  };
  SmallVector<Term> terms;
};
} // namespace

static Guards findGuards(Operation *op, function_ref<bool(Value)> isInPrologue) {
  Guards guards;
  for (; Operation *parent = op->getParentOp(); op = parent)
    if (auto branch = dyn_cast<scf::IfOp>(parent); branch && isInPrologue(branch.getCondition()))
      guards.emplace_back(branch.getCondition(), op->getBlock() == branch.thenBlock());
  return guards;
}

/// Lays out `temporaries` in slots of the block of a new `BlockOp`, and returns that.
template <typename BlockOp>
static Value placeInSlots(OpBuilder &b, Location loc, ArrayRef<Temporary> temporaries, Value zero,
                          function_ref<void(SlotSize &, memref::AllocOp)> addToSlot) {
  SizeEstimator estimator;
  SmallVector<unsigned> slots =
      assignSlots(llvm::map_to_vector(temporaries, [&](const Temporary &t) {
        return SlotRequest{t.begin, t.end, estimator.estimateBytes(t.alloc)};
      }));
  SmallVector<SlotSize> sizes(*llvm::max_element(slots) + 1);
  for (auto [temporary, slot] : llvm::zip(temporaries, slots))
    addToSlot(sizes[slot], temporary.alloc);

  SmallVector<Value> offsets = {zero};
  for (const SlotSize &size : sizes)
    offsets.push_back(
        b.createOrFold<arith::AddIOp>(loc, size.create(b, loc, zero), offsets.back()));
  Value block = BlockOp::create(b, loc, getBlockType(b), offsets.back());
  for (auto [temporary, slot] : llvm::zip(temporaries, slots))
    replaceWithView(temporary.alloc, block, offsets[slot]);
  return block;
}

/// Whether it can be released in the block that acquires it.
static bool isLocal(const Temporary &temporary) {
  return !temporary.isCarried && temporary.lastUser->getBlock() == temporary.alloc->getBlock() &&
         !temporary.lastUser->hasTrait<OpTrait::IsTerminator>();
}

/// Temporaries that share a block of the pool. The sizes of all are known before the first.
using Phase = SmallVector<Temporary, 1>;

/// One that outlives its phase is a phase of its own, or it would hold the room of the others.
static SmallVector<Phase> findPhases(ArrayRef<Temporary> temporaries,
                                     const DominanceInfo &dominance) {
  SmallVector<Phase> phases;
  DenseMap<Block *, size_t> current;
  for (Temporary temporary : temporaries) {
    if (isLocal(temporary)) {
      auto [entry, isFirst] = current.try_emplace(temporary.alloc->getBlock(), phases.size());
      if (!isFirst) {
        Phase &phase = phases[entry->second];
        if (llvm::all_of(temporary.alloc.getDynamicSizes(), [&](Value size) {
              return dominance.properlyDominates(size, phase.front().alloc);
            })) {
          phase.push_back(temporary);
          continue;
        }
        auto outlives = [&](const Temporary &t) { return t.end > temporary.begin; };
        Phase survivors = llvm::filter_to_vector<1>(phase, outlives);
        llvm::erase_if(phase, outlives);
        for (const Temporary &survivor : survivors)
          phases.push_back({survivor});
        entry->second = phases.size();
      }
    }
    phases.push_back({temporary});
  }
  llvm::erase_if(phases, std::mem_fn(&Phase::empty));
  return phases;
}

/// Returns whether the block is released where it was acquired.
static bool placeInPool(const Phase &phase, Value zero) {
  Temporary first = phase.front();
  OpBuilder b(first.alloc);
  Location loc = first.alloc.getLoc();
  Value block =
      placeInSlots<AcquireOp>(b, loc, phase, zero, [&](SlotSize &size, memref::AllocOp alloc) {
        size.add(alloc, {}, alloc == first.alloc);
      });
  if (!isLocal(first))
    return false;
  b.setInsertionPointAfter(std::ranges::max(phase, {}, &Temporary::end).lastUser);
  ReleaseOp::create(b, loc, block);
  return true;
}

/// After each iteration, releases what the loop has acquired and does not carry on.
static void sweepOnBackEdge(Operation *loop) {
  OpBuilder b(loop);
  Value mark = MarkOp::create(b, loop->getLoc());
  Operation *backEdge = loop->getRegions().back().front().getTerminator();
  b.setInsertionPoint(backEdge);
  SweepOp::create(b, loop->getLoc(), mark,
                  llvm::filter_to_vector(backEdge->getOperands(), [](Value carry) {
                    return isa<MemRefType>(carry.getType());
                  }));
}

namespace {
struct PlanMemoryPass : tensorc::impl::PlanMemoryPassBase<PlanMemoryPass> {
  void runOnOperation() override {
    func::FuncOp function = getModelFunction(getOperation());
    SmallVector<Temporary> temporaries = findTemporaries(function);
    if (temporaries.empty())
      return;

    Operation *prologueEnd = findPrologueEnd(function);
    DominanceInfo dominance;
    auto isInPrologue = [&](Value size) { return dominance.properlyDominates(size, prologueEnd); };
    SmallVector<Temporary> planned, pooled;
    for (Temporary &t : temporaries)
      (!t.isCarried && llvm::all_of(t.alloc.getDynamicSizes(), isInPrologue) ? planned : pooled)
          .push_back(t);

    OpBuilder b(prologueEnd);
    Value zero = arith::ConstantIndexOp::create(b, function.getLoc(), 0);
    if (!planned.empty())
      placeInSlots<ArenaOp>(
          b, function.getLoc(), planned, zero, [&](SlotSize &size, memref::AllocOp alloc) {
            size.add(alloc, findGuards(alloc, isInPrologue), alloc->getParentOp() == function);
          });

    SetVector<Operation *> sweptLoops;
    for (const Phase &phase : findPhases(pooled, dominance)) {
      Operation *parent = phase.front().alloc->getParentOp();
      if (placeInPool(phase, zero))
        continue;
      for (; parent != function; parent = parent->getParentOp())
        if (isa<LoopLikeOpInterface>(parent))
          sweptLoops.insert(parent);
    }
    llvm::for_each(sweptLoops, sweepOnBackEdge);
    for (Temporary &temporary : temporaries)
      temporary.alloc.erase();
  }
};
} // namespace
