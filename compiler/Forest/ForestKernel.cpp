#include "compiler/Forest/ForestKernel.h"

#include "compiler/Dialect/Attributes.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace tensorc;

Formula FlatBuffer::load(const Index &position) const {
  return {*b, b->getLoc(), memref::LoadOp::create(*b, buffer, position.toValue(*b))};
}

Index FlatBuffer::loadIndex(const Index &position) const {
  return {*b, Value(load(position).unsignedTo(b->getIndexType()))};
}

Formula FlatBuffer::loadVector(const Index &position, int64_t lanes) const {
  auto type = VectorType::get(lanes, getElementTypeOrSelf(buffer));
  return {*b, b->getLoc(), vector::LoadOp::create(*b, type, buffer, position.toValue(*b))};
}

void FlatBuffer::store(const Index &position, Value value) const {
  if (isa<VectorType>(value.getType()))
    vector::StoreOp::create(*b, value, buffer, position.toValue(*b));
  else
    memref::StoreOp::create(*b, value, buffer, position.toValue(*b));
}

Formula tensorc::recut(Formula bits, Type lane) {
  auto type = cast<VectorType>(bits.getType());
  int64_t lanes =
      type.getNumElements() * type.getElementTypeBitWidth() / lane.getIntOrFloatBitWidth();
  OpBuilder &b = bits.getBuilder();
  return {b, bits.getLoc(),
          b.createOrFold<vector::BitCastOp>(bits.getLoc(), VectorType::get(lanes, lane), bits)};
}

static std::vector<Grove> formGroves(ArrayRef<Forest::Tree> trees) {
  std::vector<Grove> groves;
  DenseMap<int32_t, size_t> latest;
  for (Forest::Tree tree : trees) {
    auto [entry, isFirst] = latest.try_emplace(tree.group);
    if (isFirst || std::ssize(groves[entry->second].roots) == Grove::capacity) {
      entry->second = groves.size();
      groves.push_back({tree.group});
    }
    groves[entry->second].roots.push_back(tree.root);
  }
  return groves;
}

ForestKernel::ForestKernel(ForestOp op)
    : op(op), forest(Forest::read(op)), groves(formGroves(forest.trees)), target(readTarget(op)),
      b(op.getLoc(), op.getContext()) {
  SmallVector<Type> types = {b.getIndexType(), LaunchOp::getFlatType(op.getKeys().getType()),
                             LaunchOp::getFlatType(op.getType())};
  function = func::FuncOp::create(op.getLoc(), "forest", b.getFunctionType(types, {}));
  function->setPrivate();
  b.setInsertionPointToStart(function->addEntryBlock());
  b.setInsertionPoint(func::ReturnOp::create(b));
  int64_t staticRows = op.getKeys().getType().getDimSize(0);
  rowCount = ShapedType::isStatic(staticRows) ? staticRows : Index(b, function->getArgument(0));
  keys = {b, function->getArgument(1)};
  scores = {b, function->getArgument(2)};
  std::vector<int32_t> groveGroups;
  llvm::append_range(groveGroups, llvm::map_range(groves, std::mem_fn(&Grove::group)));
  groups = addTable(32, groveGroups);
}

FlatBuffer ForestKernel::addTable(DenseElementsAttr table) {
  unsigned beforeScores = function->getNumArguments() - 1;
  (void)function->insertArgument(beforeScores, LaunchOp::getFlatType(table.getType()), {},
                                 b.getLoc());
  tables.push_back(table);
  return {b, function->getArgument(beforeScores)};
}

FlatBuffer ForestKernel::allocate(Type elementType, int64_t count) {
  return {b, memref::AllocOp::create(b, MemRefType::get(count, elementType))};
}

Index ForestKernel::locateScores(const Index &row, const Index &group) const {
  return (row * ForestOp(op).getGroupCount() + group) * forest.width;
}

Value ForestKernel::createNeutralScore() {
  return arith::ConstantOp::create(
      b, b.getFloatAttr(op.getScoreType(), getNeutralScore(op.getKind())));
}

void ForestKernel::resetScores(const TaskRows &rows) {
  Value neutral = createNeutralScore();
  emitLoop(b, locateScores(rows.first, 0), locateScores(rows.first + rows.count, 0), 1,
           [&](const Index &position) { scores.store(position, neutral); });
}

Formula ForestKernel::combine(Formula scores, Formula leaves) {
  return op.getKind() == arith::AtomicRMWKind::addf      ? scores + leaves
         : op.getKind() == arith::AtomicRMWKind::minnumf ? min(scores, leaves)
                                                         : max(scores, leaves);
}

void ForestKernel::combineValues(const Index &position, ArrayRef<Formula> values) {
  auto vector = dyn_cast<VectorType>(values.front().getType());
  Formula total =
      vector ? scores.loadVector(position, vector.getNumElements()) : scores.load(position);
  for (Formula value : values)
    total = combine(total, value);
  scores.store(position, total);
}

void ForestKernel::combineLeaves(const Index &position, const FlatBuffer &table,
                                 ArrayRef<Index> offsets) {
  // Whole vectors first, then what is left in powers of two.
  int64_t begin = 0;
  for (int64_t lanes = target.getVectorBytes() / getElementBytes(op.getScoreType()); lanes > 0;
       lanes /= 2) {
    int64_t end = begin + (forest.width - begin) / lanes * lanes;
    emitLoop(b, begin, end, lanes, [&](const Index &score) {
      combineValues(position + score, llvm::map_to_vector(offsets, [&](const Index &offset) {
                      return lanes == 1 ? table.load(offset + score)
                                        : table.loadVector(offset + score, lanes);
                    }));
    });
    begin = end;
  }
}

void ForestKernel::replaceOp(SymbolTable &symbols) {
  StringAttr name = symbols.insert(function.release());
  b.setInsertionPoint(op);
  SmallVector<Value> inputs = {op.getKeys()};
  for (DenseElementsAttr table : tables)
    inputs.push_back(arith::ConstantOp::create(b, table));
  Value rows = b.createOrFold<tensor::DimOp>(op.getInit(), 0);
  op->replaceAllUsesWith(LaunchOp::create(b, op.getType(), name, rows, inputs, op.getInit()));
  op.erase();
}
