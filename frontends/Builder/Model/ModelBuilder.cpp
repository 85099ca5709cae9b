#include "frontends/Builder/Model/ModelBuilder.h"

#include "compiler/Dialect/Ops.h"
#include "compiler/Support/DeadOps.h"
#include "frontends/Builder/Core/HalfFloats.h"
#include "frontends/Builder/Model/Parts.h"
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
    port->isRanked = true;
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

LogicalResult ModelBuilder::applyOptions(std::vector<Port> &ports, const ImportOptions &options) {
  return failure(failed(replaceShapes(b, ports, options)) || failed(boundDims(b, ports, options)));
}

FailureOr<Tensor> ModelBuilder::addArgument(const Port &port) {
  auto sizes = llvm::map_to_vector(port.axes, std::mem_fn(&Axis::size));
  Value value = entry.addArgument(RankedTensorType::get(sizes, getStorageType(port.elementType)),
                                  NameLoc::get(b.getStringAttr(port.name)));
  Tensor input{value, port.elementType};
  for (auto [index, axis] : llvm::enumerate(port.axes)) {
    Symbol symbol{axis.name, {axis.min, axis.max}, value, index};
    if (ShapedType::isStatic(axis.size)) {
      input.shape.push_back(axis.size);
    } else if (axis.name.empty()) {
      symbol.name = port.name + ".shape[" + std::to_string(index) + "]";
      input.shape.push_back(Dim::symbol(symbol));
    } else {
      input.shape.push_back(
          symbols[axis.name].try_emplace(axis.group, Dim::symbol(symbol)).first->second);
    }
  }
  signature.inputs.push_back(port);
  if (failed(b.admit(input)))
    return b.error("input '" + port.name + "': " + b.takeError().message);
  return input;
}

FailureOr<Data> ModelBuilder::addInputs(std::vector<Port> ports) {
  Data inputs;
  for (const Port &port : ports) {
    Tensors parts;
    for (const Port &part : getPartPorts(port)) {
      FailureOr<Tensor> argument = addArgument(part);
      if (failed(argument))
        return failure();
      parts.push_back(*argument);
    }
    ArrayRef<Tensor> rest = parts;
    inputs.push_back(joinParts(b, port, rest));
  }
  signature.adaptedInputs = std::move(ports);
  return inputs;
}

FailureOr<Tensors> ModelBuilder::addInputs(std::vector<Port> ports, const ImportOptions &options) {
  if (failed(applyOptions(ports, options)))
    return failure();
  FailureOr<Data> inputs = addInputs(std::move(ports));
  return failed(inputs) ? FailureOr<Tensors>() : getTensors(*inputs);
}

/// A dynamic axis is named after its expression, if a user can read that. The name says what the
/// size is when axes that share a name agree.
Axis ModelBuilder::describeAxis(const Dim &size) const {
  constexpr size_t longestName = 64;
  if (size.isConstant())
    return {.size = size.getStaticSize()};
  Dim agreed = size.replace([&](const Dim &atom) {
    const Symbol *symbol = atom.getAtom()->symbol.get();
    auto named = symbol ? symbols.find(symbol->name) : symbols.end();
    return named == symbols.end() || named->second.size() == 1 ? atom
                                                               : named->second.begin()->second;
  });
  bool isOpaque = agreed.isConstant() || agreed.contains([](const Dim::Atom &atom) {
    return atom.kind == Dim::Kind::Select || (atom.symbol && atom.symbol->name.empty());
  });
  return {.name = isOpaque || agreed.str().size() > longestName ? "" : agreed.str()};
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

void ModelBuilder::addResult(StringRef name, const Tensor &tensor) {
  Tensor simple = b.simplify(tensor);
  results.push_back(simple.value);
  signature.outputs.push_back({name.str(), simple.elementType});
  for (const Dim &size : simple.shape)
    signature.outputs.back().axes.push_back(describeAxis(size));
}

OwningOpRef<ModuleOp> ModelBuilder::finish(ArrayRef<std::string> names, ArrayRef<Tensor> outputs,
                                           ArrayRef<State> states) {
  b.setOrigin(module->getLoc(), "");
  for (auto [name, output] : llvm::zip_equal(names, outputs))
    addResult(name, output);
  signature.states = states;
  return finishFunction();
}

OwningOpRef<ModuleOp> ModelBuilder::finish(std::vector<Port> ports, ArrayRef<Datum> outputs) {
  b.setOrigin(module->getLoc(), "");
  for (auto [port, output] : llvm::zip_equal(ports, outputs)) {
    FailureOr<Tensors> parts = splitIntoParts(b, output, port);
    if (failed(parts) || b.hasFailed())
      return nullptr;
    for (const Tensor &part : *parts)
      addResult(port.name, part);
    if (!port.isSequence && !port.keyType)
      port.axes = signature.outputs[signature.outputs.size() - parts->size()].axes;
  }
  if (!llvm::all_of(llvm::concat<Port>(signature.adaptedInputs, ports),
                    std::mem_fn(&Port::isPlain)))
    signature.adaptedOutputs = std::move(ports);
  return finishFunction();
}

OwningOpRef<ModuleOp> ModelBuilder::finishFunction() {
  if (llvm::any_of(llvm::concat<Port>(signature.inputs, signature.outputs),
                   [](const Port &port) { return isString(port.elementType); }))
    b.intern("");
  signature.strings = b.getInterned();
  hoistPrologue(entry);
  b.emit<func::ReturnOp>(results);
  auto function = cast<func::FuncOp>(entry.getParentOp());
  function.setType(b.getFunctionType(entry.getArgumentTypes(), ValueRange(results).getTypes()));
  dropDeferredRoundings(entry);
  eraseDeadOps(function);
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
