#include "compiler/Tile/Nest.h"

#include "compiler/Dialect/Attributes.h"
#include "compiler/Support/SumBlocks.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace tensorc;

Nest::Nest(ArrayRef<Index> sizes, ArrayRef<StridedAccess> inputs, ArrayRef<StridedAccess> outputs,
           Body body)
    : sizes(sizes), inputs(inputs), outputs(outputs), body(std::move(body)),
      originalLoops(llvm::to_vector(llvm::seq<unsigned>(sizes.size()))) {}

Nest Nest::copy(ArrayRef<Index> sizes, const StridedAccess &from, const StridedAccess &to) {
  return {sizes, from, to, [](ValueRange elements, LoopIndex) { return Values{elements[0]}; }};
}

Nest Nest::fill(ArrayRef<Index> sizes, Value value, const StridedAccess &to) {
  return {sizes, {}, to, [value](ValueRange, LoopIndex) { return Values{value}; }};
}

Nest Nest::convert(ImplicitLocOpBuilder &b, ArrayRef<Index> sizes, const StridedAccess &from,
                   const StridedAccess &to) {
  return {sizes, from, to, [&b](ValueRange elements, LoopIndex) {
            return Values{convertFloats(b, elements[0], elements[1].getType())};
          }};
}

Nest Nest::accumulate(ImplicitLocOpBuilder &b, ArrayRef<Index> sizes, const StridedAccess &from,
                      const StridedAccess &to) {
  return {sizes, from, to, [&b](ValueRange elements, LoopIndex) {
            Value term = convertFloats(b, elements[0], elements[1].getType());
            return Values{arith::AddFOp::create(b, elements[1], term)};
          }};
}

Nest Nest::from(ArrayRef<Index> start) const {
  Nest moved = *this;
  for (StridedAccess &access : llvm::concat<StridedAccess>(moved.inputs, moved.outputs))
    access = access.from(start);
  assert(llvm::equal(originalLoops, llvm::seq<unsigned>(start.size())));
  moved.body = [body = body, start = Indices(start)](ValueRange elements, LoopIndex index) {
    return body(elements, [&](unsigned loop) { return start[loop] + index(loop); });
  };
  return moved;
}

void Nest::mapFirstInput(ArrayRef<StridedAccess> others, std::function<Value(ValueRange)> combine) {
  inputs.insert(inputs.begin() + 1, others.begin(), others.end());
  body = [body = body, combine = std::move(combine), count = others.size()](ValueRange elements,
                                                                            LoopIndex index) {
    Values own = elements.drop_front(count);
    own.front() = combine(elements.take_front(count + 1));
    return body(own, index);
  };
}

void Nest::prefetch(ArrayRef<StridedAccess> accesses) {
  mapFirstInput(accesses, [](ValueRange elements) { return elements[0]; });
  prefetches = true;
}

Nest &Nest::select(ArrayRef<unsigned> loops) {
  for (StridedAccess &access : llvm::concat<StridedAccess>(inputs, outputs))
    access = access.select(loops);
  sizes = llvm::map_to_vector<3>(loops, [&](unsigned loop) { return sizes[loop]; });
  originalLoops = llvm::map_to_vector(loops, [&](unsigned loop) { return originalLoops[loop]; });
  return *this;
}

Nest &Nest::simplify(size_t first) {
  auto kept = llvm::to_vector(llvm::seq<unsigned>(first));
  for (unsigned loop : llvm::seq<unsigned>(first, sizes.size())) {
    if (sizes[loop] == 1)
      continue;
    if (kept.size() > first && !isIndexed &&
        llvm::all_of(llvm::concat<StridedAccess>(inputs, outputs),
                     [&](const StridedAccess &access) {
                       return access.strides[kept.back()] == access.strides[loop] * sizes[loop];
                     }))
      sizes[loop] = sizes[loop] * sizes[kept.pop_back_val()];
    kept.push_back(loop);
  }
  return select(kept);
}

linalg::GenericOp Nest::emit(ImplicitLocOpBuilder &b) const {
  auto allLoops = llvm::seq<unsigned>(sizes.size());
  SmallVector<StridedAccess> operands = inputs;
  operands.append(outputs);
  auto isWalked = [&](unsigned loop) {
    return llvm::any_of(operands, [&](const StridedAccess &a) { return a.strides[loop] != 0; });
  };
  SmallVector<AffineMap> maps;
  Values views;
  for (const StridedAccess &access : operands) {
    // A loop takes its range from an operand, so the first one has those that nothing walks.
    auto loops = llvm::filter_to_vector(allLoops, [&](unsigned loop) {
      return access.strides[loop] != 0 || (views.empty() && !isWalked(loop));
    });
    maps.push_back(AffineMap::getMultiDimMapWithTargets(sizes.size(), loops, b.getContext()));
    views.push_back(access.select(loops).emitView(b, applyMap(maps.back(), sizes)));
  }
  ValueRange outputViews = ValueRange(views).take_back(outputs.size());
  for (auto [value, view] : llvm::zip(initialValues, outputViews))
    if (value)
      linalg::FillOp::create(b, value, view);

  auto iterators = llvm::map_to_vector(allLoops, [&](unsigned loop) {
    return outputs.front().strides[loop] == 0 ? utils::IteratorType::reduction
                                              : utils::IteratorType::parallel;
  });
  auto getPosition = [&](unsigned original) -> Index {
    const unsigned *found = llvm::find(originalLoops, original);
    if (found == originalLoops.end())
      return 0;
    return Index(b, linalg::IndexOp::create(b, found - originalLoops.begin()).getResult());
  };
  auto buildBody = [&](OpBuilder &nested, Location, ValueRange elements) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(nested.getBlock());
    Values results = body(elements, getPosition);
    linalg::YieldOp::create(b, results);
  };
  auto op = linalg::GenericOp::create(b, ValueRange(views).take_front(inputs.size()), outputViews,
                                      maps, iterators, buildBody);
  if (prefetches)
    op->setAttr(prefetchesName, b.getUnitAttr());
  return op;
}

Index tensorc::loadIndex(ImplicitLocOpBuilder &b, Value buffer, const Index &position) {
  Value word = memref::LoadOp::create(b, buffer, position.toValue(b));
  return Index(b, arith::IndexCastOp::create(b, b.getIndexType(), word).getResult());
}

void tensorc::storeIndex(ImplicitLocOpBuilder &b, const Index &value, Value buffer,
                         const Index &position) {
  Value word = arith::IndexCastOp::create(b, b.getI32Type(), value.toValue(b));
  memref::StoreOp::create(b, word, buffer, position.toValue(b));
}
