#include "frontends/Builder/Model/ModelBuilder.h"

#include "compiler/Dialect/Ops.h"
#include "compiler/Support/DeadOps.h"
#include "frontends/Builder/Core/HalfFloats.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace tensorc {

std::string quoteNames(ArrayRef<std::string> names) {
  return names.empty() ? "none" : "'" + llvm::join(names, "', '") + "'";
}

static Block &createFunction(ModuleOp module) {
  module.getContext()
      ->loadDialect<TensorcDialect, arith::ArithDialect, func::FuncDialect, linalg::LinalgDialect,
                    math::MathDialect, scf::SCFDialect, tensor::TensorDialect>();
  OpBuilder b = OpBuilder::atBlockEnd(module.getBody());
  return *func::FuncOp::create(b, module.getLoc(), "main", b.getFunctionType({}, {}))
              .addEntryBlock();
}

ModelBuilder::ModelBuilder(MLIRContext &context)
    : module(ModuleOp::create(UnknownLoc::get(&context))), entry(createFunction(*module)),
      b(entry) {}

static LogicalResult replaceShapes(Builder &b, std::vector<Port> &ports,
                                   const ImportOptions &options) {
  for (const auto &[name, axes] : options.shapes) {
    auto port = llvm::find_if(ports, [&](const Port &port) { return port.name == name; });
    if (port == ports.end())
      return b.error("--shape names '" + name + "', but the model's inputs are " +
                     quoteNames(llvm::map_to_vector(ports, std::mem_fn(&Port::name))));
    port->axes = axes;
  }
  return success();
}

static LogicalResult boundDims(Builder &b, std::vector<Port> &ports, const ImportOptions &options) {
  SetVector<std::string, std::vector<std::string>, std::set<std::string>> names;
  for (Port &port : ports) {
    for (Axis &axis : port.axes) {
      if (ShapedType::isStatic(axis.size) || axis.name.empty())
        continue;
      names.insert(axis.name);
      if (auto range = options.dims.find(axis.name); range != options.dims.end()) {
        auto [min, max] = range->second;
        axis = min == max ? Axis{.size = min} : Axis{.name = axis.name, .min = min, .max = max};
      }
    }
  }
  for (const std::string &name : llvm::make_first_range(options.dims))
    if (!names.contains(name))
      return b.error("--dim names '" + name + "', but the model's named dimensions are " +
                     quoteNames(names.getArrayRef()));
  return success();
}

FailureOr<Tensors> ModelBuilder::addInputs(std::vector<Port> ports, const ImportOptions &options) {
  if (failed(replaceShapes(b, ports, options)) || failed(boundDims(b, ports, options)))
    return failure();
  std::map<std::string, Dim> named;
  Tensors inputs;
  for (const Port &port : ports) {
    auto sizes = llvm::map_to_vector(port.axes, std::mem_fn(&Axis::size));
    Value value = entry.addArgument(RankedTensorType::get(sizes, getStorageType(port.elementType)),
                                    NameLoc::get(b.getStringAttr(port.name)));
    Shape shape;
    for (auto [index, axis] : llvm::enumerate(port.axes)) {
      Symbol symbol{axis.name, {axis.min, axis.max}, value, index};
      if (ShapedType::isStatic(axis.size)) {
        shape.push_back(axis.size);
      } else if (axis.name.empty()) {
        symbol.name = port.name + ".shape[" + std::to_string(index) + "]";
        shape.push_back(Dim::symbol(symbol));
      } else {
        shape.push_back(named.try_emplace(axis.name, Dim::symbol(symbol)).first->second);
      }
    }
    inputs.push_back({value, port.elementType, shape});
    if (failed(b.admit(inputs.back())))
      return b.error("input '" + port.name + "': " + b.takeError().message);
  }
  signature.inputs = std::move(ports);
  return inputs;
}

/// A dynamic axis is named after its expression, if a user can read that.
static Axis describeAxis(const Dim &size) {
  constexpr size_t longestName = 64;
  if (size.isConstant())
    return {.size = size.getStaticSize()};
  bool isOpaque = size.contains([](const Dim::Atom &atom) {
    return atom.kind == Dim::Kind::Select || (atom.symbol && atom.symbol->name.empty());
  });
  return {.name = isOpaque || size.str().size() > longestName ? "" : size.str()};
}

/// Moves the scalar ops and the checks that depend only on the inputs' sizes to the top, in order.
static void hoistPrologue(Block &entry) {
  DenseSet<Operation *> hoisted;
  Block::iterator end = entry.begin();
  for (Operation &op : llvm::make_early_inc_range(entry)) {
    auto isAvailable = [&](Value operand) {
      return isa<BlockArgument>(operand) ? isa<tensor::DimOp>(op)
                                         : hoisted.contains(operand.getDefiningOp());
    };
    if (!(isa<CheckOp>(op) || isPure(&op)) || op.getNumRegions() > 0 ||
        llvm::any_of(op.getResultTypes(), llvm::IsaPred<TensorType>) ||
        !llvm::all_of(op.getOperands(), isAvailable))
      continue;
    hoisted.insert(&op);
    if (op.getIterator() == end)
      ++end;
    else
      op.moveBefore(&entry, end);
  }
}

OwningOpRef<ModuleOp> ModelBuilder::finish(ArrayRef<std::string> names, ArrayRef<Tensor> outputs,
                                           ArrayRef<State> states) {
  b.setOrigin(module->getLoc(), "");
  SmallVector<Value> results;
  for (auto [name, output] : llvm::zip_equal(names, outputs)) {
    Tensor simple = b.simplify(output);
    results.push_back(simple.value);
    signature.outputs.push_back({name, simple.elementType});
    llvm::append_range(signature.outputs.back().axes, llvm::map_range(simple.shape, describeAxis));
  }
  hoistPrologue(entry);
  b.emit<func::ReturnOp>(results);
  auto function = cast<func::FuncOp>(entry.getParentOp());
  function.setType(b.getFunctionType(entry.getArgumentTypes(), ValueRange(results).getTypes()));
  dropDeferredRoundings(entry);
  eraseDeadOps(function);
  signature.states = states;
  signature.write(*module);
  return std::move(module);
}

OwningOpRef<ModuleOp> ModelBuilder::reportError() {
  if (!b.hasFailed()) // A front end emits a list of unsupported operators itself.
    return nullptr;
  Builder::Error error = b.takeError();
  emitError(error.loc) << error.message;
  return nullptr;
}

} // namespace tensorc
