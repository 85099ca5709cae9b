#include "compiler/Dialect/Forest.h"
#include "compiler/Support/Tables.h"

#define GET_OP_CLASSES
#include "compiler/Dialect/ForestOps.cpp.inc"

using namespace tensorc;
using Kind = arith::AtomicRMWKind;

template <typename Record>
static constexpr int64_t fieldCount = sizeof(Record) / sizeof(int32_t);

template <typename Record>
static DenseIntElementsAttr writeRecords(OpBuilder &b, const std::vector<Record> &records) {
  DenseElementsAttr flat = createTable(b.getI32Type(), ArrayRef(records));
  auto type = flat.getType().clone({std::ssize(records), fieldCount<Record>});
  return cast<DenseIntElementsAttr>(flat.reshape(type));
}

double tensorc::getNeutralScore(Kind kind) { return kind == Kind::addf ? 0 : NAN; }

Forest Forest::read(ForestOp op) {
  return {readTable<Tree>(op.getTrees()), readTable<Node>(op.getNodes()),
          readTable<uint32_t>(op.getCuts()), readFloatTable(op.getLeaves()), op.getWidth()};
}

ForestOp Forest::createOp(OpBuilder &b, Location loc, Kind kind, Value keys, Value init) const {
  DenseElementsAttr scores = createFloatTable(getElementTypeOrSelf(init), leaves);
  return ForestOp::create(
      b, loc, init.getType(), kind, keys, init, writeRecords(b, trees), writeRecords(b, nodes),
      cast<DenseIntElementsAttr>(createTable(b.getI32Type(), ArrayRef(cuts))),
      scores.reshape(scores.getType().clone({std::ssize(leaves) / width, width})));
}

static bool hasRowsOf(ElementsAttr table, int64_t length) {
  ShapedType type = table.getShapedType();
  return isa<DenseElementsAttr>(table) && type.getRank() == 2 && type.getDimSize(1) == length;
}

LogicalResult ForestOp::verify() {
  if (!llvm::is_contained({Kind::addf, Kind::minnumf, Kind::maxnumf}, getKind()))
    return emitOpError("combines only by addf, minnumf or maxnumf");
  if (getColumnCount() < 0 || getGroupCount() < 1 || getWidth() < 1)
    return emitOpError("needs static numbers of columns, groups and scores");
  if (!hasRowsOf(getTrees(), fieldCount<Forest::Tree>) ||
      !hasRowsOf(getNodes(), fieldCount<Forest::Node>) || !hasRowsOf(getLeaves(), getWidth()) ||
      getLeaves().getElementType() != getScoreType())
    return emitOpError("has a table of the wrong type");

  Forest forest = Forest::read(*this);
  int64_t leafCount = getLeaves().getShapedType().getDimSize(0);
  auto isBefore = [&](Forest::Link link, int64_t node) {
    return link >= -leafCount && link < node;
  };
  for (auto [index, tree] : llvm::enumerate(forest.trees))
    if (!isBefore(tree.root, std::ssize(forest.nodes)) || tree.group < 0 ||
        tree.group >= getGroupCount())
      return emitOpError("tree ") << index << " has a root or a group that does not exist";
  for (int64_t index = 0; const Forest::Node &node : forest.nodes) {
    if (!isBefore(node.even, index) || !isBefore(node.odd, index))
      return emitOpError("node ") << index << " needs leaves or earlier nodes as its children";
    if (node.column < 0 || node.column >= getColumnCount() || node.firstCut < 0 ||
        node.cutCount < 1 || node.cutCount > std::ssize(forest.cuts) - node.firstCut ||
        !llvm::is_sorted(forest.getCuts(node)))
      return emitOpError("node ") << index << " needs a column and ascending cuts";
    ++index;
  }
  return success();
}
