// Reductions, and Softmax with its kin.
#include "frontends/Builder/Math/Reduce.h"

#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Onnx/Ops/Families.h"

namespace tensorc {

static void addReduction(OpTable &ops, StringRef name, Reduction kind) {
  ops.add(name, {}, [=](Node &node, Builder &b) -> FailureOr<Tensor> {
    const Tensor &x = node.input(0);
    FailureOr<Shape> axes = node.dims("axes", 1);
    if (failed(axes))
      return failure();
    if (!node.flag("noop_with_empty_axes", false) && axes->empty())
      llvm::append_range(*axes, llvm::seq(x.getRank()));
    return reduceAxes(b, x, kind, *axes, node.flag("keepdims", true));
  });
}

static void addArgReduction(OpTable &ops, StringRef name, bool smallest) {
  ops.add(name, {}, [=](Node &node, Builder &b) -> FailureOr<Tensor> {
    FailureOr<int64_t> axis = node.axis("axis", 0, node.input(0).getRank());
    if (failed(axis))
      return failure();
    return argReduce(b, node.input(0), *axis,
                     {.smallest = smallest,
                      .last = node.flag("select_last_index", false),
                      .keepDims = node.flag("keepdims", true)});
  });
}

/// Before opset 13, `axis` and all the axes after it count as one.
static void addSoftmax(OpTable &ops, StringRef name,
                       Tensor (*function)(Builder &, const Tensor &, int64_t)) {
  ops.add(name, {}, [=](Node &node, Builder &b) -> FailureOr<Tensor> {
    const Tensor &x = node.input(0);
    bool flattens = node.getOpset() < 13;
    FailureOr<int64_t> axis = node.axis("axis", flattens ? 1 : -1, x.getRank());
    if (failed(axis))
      return failure();
    if (!flattens || *axis == x.getRank() - 1)
      return function(b, x, *axis);
    return reshape(b, function(b, flatten(b, x, *axis), 1), x.shape);
  });
}

void addReduceOps(OpTable &ops) {
  addReduction(ops, "ReduceL1", Reduction::L1);
  addReduction(ops, "ReduceL2", Reduction::L2);
  addReduction(ops, "ReduceLogSum", Reduction::LogSum);
  addReduction(ops, "ReduceLogSumExp", Reduction::LogSumExp);
  addReduction(ops, "ReduceMax", Reduction::Max);
  addReduction(ops, "ReduceMean", Reduction::Mean);
  addReduction(ops, "ReduceMin", Reduction::Min);
  addReduction(ops, "ReduceProd", Reduction::Product);
  addReduction(ops, "ReduceSum", Reduction::Sum);
  addReduction(ops, "ReduceSumSquare", Reduction::SumSquare);
  addArgReduction(ops, "ArgMax", /*smallest=*/false);
  addArgReduction(ops, "ArgMin", /*smallest=*/true);
  addSoftmax(ops, "Hardmax", hardmax);
  addSoftmax(ops, "LogSoftmax", logSoftmax);
  addSoftmax(ops, "Softmax", softmax);
}

} // namespace tensorc
