#include "cli/Explain/KernelGraph.h"

#include "compiler/Dialect/Ops.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/SetVector.h"

using namespace tensorc;

namespace {
class GraphBuilder {
public:
  explicit GraphBuilder(ModuleOp module) : shapes(module) {}

  void add(Vertex::Kind kind, StringRef name, Location loc, ValueRange reads, ValueRange values);
  /// Data flows through whatever is not a kernel, such as a reshape or a loop.
  void passThrough(Operation *op);

  std::vector<Vertex> vertices;

private:
  void collect(ValueRange values, SetVector<unsigned> &found) const;

  Shapes shapes;
  DenseMap<Value, SetVector<unsigned>> sources;
};
} // namespace

void GraphBuilder::collect(ValueRange values, SetVector<unsigned> &found) const {
  for (Value value : values) {
    if (auto known = sources.find(value); known != sources.end())
      found.insert_range(known->second);
    else if (auto argument = dyn_cast<BlockArgument>(value))
      collect(argument.getOwner()->getParentOp()->getOperands(), found);
  }
}

void GraphBuilder::add(Vertex::Kind kind, StringRef name, Location loc, ValueRange reads,
                       ValueRange values) {
  SetVector<unsigned> found;
  collect(reads, found);
  Value shown = values.empty() ? Value() : values.front();
  bool hasShape = shown && isa<RankedTensorType>(shown.getType());
  for (Value value : kind == Vertex::Kind::Output ? ValueRange() : values)
    sources[value].insert(vertices.size());
  vertices.push_back({kind,
                      name.str(),
                      loc,
                      hasShape ? toString(shapes.getShape(shown)) : "",
                      {found.begin(), found.end()}});
}

void GraphBuilder::passThrough(Operation *op) {
  if (isa<tensor::DimOp>(op))
    return; // A size is not data.
  SetVector<unsigned> found;
  collect(op->getOperands(), found);
  if (auto extend = dyn_cast<ExtendOp>(op))
    collect(op->getParentOfType<func::FuncOp>().getArgument(extend.getInput()), found);
  for (Region &region : op->getRegions())
    for (Block &block : region)
      if (block.mightHaveTerminator())
        collect(block.getTerminator()->getOperands(), found);
  for (Value result : op->getResults())
    sources[result] = found;
}

std::vector<Vertex> tensorc::getKernelGraph(ModuleOp module) {
  func::FuncOp function = getModelFunction(module);
  FailureOr<Signature> signature = Signature::read(module);
  if (!function || failed(signature))
    return {};
  Location nowhere = UnknownLoc::get(module.getContext());
  GraphBuilder graph(module);
  for (auto [port, argument] : llvm::zip(signature->inputs, function.getArguments()))
    graph.add(Vertex::Kind::Input, port.name, nowhere, {}, argument);
  function.getBody().walk([&](Operation *op) {
    if (auto call = dyn_cast<func::CallOp>(op))
      graph.add(Vertex::Kind::Kernel, call.getCallee(), op->getLoc(), op->getOperands(),
                op->getResults());
    else
      graph.passThrough(op);
  });
  for (auto [port, result] : llvm::zip(signature->outputs, function.back().back().getOperands()))
    graph.add(Vertex::Kind::Output, port.name, nowhere, result, result);
  return std::move(graph.vertices);
}
