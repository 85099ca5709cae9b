// The builder's errors, checks, symbols and scopes.
#include "frontends/Builder/Core/Builder.h"

#include "compiler/Dialect/Ops.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace tensorc {

Builder::Builder(Block &entry)
    : OpBuilder(&entry, entry.end()), loc(entry.getParentOp()->getLoc()), values(entry) {}

void Builder::setOrigin(Location location, std::string description) {
  loc = location;
  origin = std::move(description);
}

LogicalResult Builder::error(const Twine &message) {
  if (!firstError)
    firstError = {loc, origin, message.str()};
  return failure();
}

Builder::Error Builder::takeError() { return *std::exchange(firstError, std::nullopt); }

FailureOr<int64_t> Builder::normalizeAxis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank)
    return error("axis " + Twine(axis) + " is out of range for a tensor of rank " + Twine(rank));
  return axis < 0 ? axis + rank : axis;
}

/// Doubles each brace, which a check's message would otherwise take for a placeholder.
static std::string escapeBraces(StringRef text) { return llvm::join(llvm::split(text, '{'), "{{"); }

/// Replaces each `{N}` by `substitute(N)`, and passes the text between them through `quote`.
static std::string formatMessage(StringRef message, size_t count,
                                 function_ref<std::string(size_t)> substitute,
                                 function_ref<std::string(StringRef)> quote) {
  std::string text;
  while (!message.empty()) {
    StringRef rest = message;
    size_t index = 0;
    if (rest.consume_front("{") && !rest.consumeInteger(10, index) && rest.consume_front("}") &&
        index < count) {
      text += substitute(index);
      message = rest;
    } else {
      text += quote(message.take_front());
      message = message.drop_front();
    }
  }
  return text;
}

/// Whether the expression tells a reader more than its value does.
static bool isWorthNaming(const Dim &dim) {
  constexpr size_t longestName = 48;
  return !dim.contains([](const Dim::Atom &atom) {
    return atom.kind == Dim::Kind::Select || (atom.symbol && atom.symbol->name.empty());
  }) && dim.str().size() <= longestName;
}

static void emitCheck(Builder &b, Fault fault, const Scalar &condition, const Twine &message,
                      ArrayRef<Scalar> values) {
  if (std::optional<double> outcome = condition.getConstant()) {
    auto spell = [&](size_t index) { return values[index].getDim().value_or(0).str(); };
    if (*outcome == 0)
      (void)b.error(
          formatMessage(message.str(), values.size(), spell, std::mem_fn(&StringRef::str)));
    return;
  }
  SmallVector<Value> operands;
  auto refer = [&](size_t index) {
    const std::optional<Dim> &dim = values[index].getDim();
    if (dim && dim->isConstant())
      return dim->str();
    std::string text = "{" + std::to_string(operands.size()) + "}";
    operands.push_back(b.index(values[index]).getValue());
    return dim && isWorthNaming(*dim) ? text + " (" + escapeBraces(dim->str()) + ")" : text;
  };
  std::string text = formatMessage(message.str(), values.size(), refer, escapeBraces);
  if (!b.getOrigin().empty())
    text = escapeBraces(b.getOrigin()) + ": " + text;
  b.emit<CheckOp>(fault, condition.getValue(), text, operands);
}

void Builder::require(const Condition &condition, const Twine &message, ArrayRef<Dim> values) {
  if (condition.isTrue())
    return;
  Condition simple = simplify(condition);
  Scalars simplified;
  for (const Dim &value : values)
    simplified.push_back(simplify(value));
  emitCheck(*this, simple.toDim().dependsOnData() ? Fault::Value : Fault::Shape,
            scalar(simple, getI1Type()), message, simplified);
  assume(simple);
}

Dim Builder::requireEqual(const Dim &a, const Dim &b, const Twine &what) {
  require(eq(a, b), what + " differ: {0} and {1}", {a, b});
  return simplify(b.isConstant() ? b : a);
}

void Builder::check(const Scalar &condition, const Twine &message, ArrayRef<Scalar> values) {
  auto integers = llvm::map_to_vector(values, [&](const Scalar &value) { return index(value); });
  emitCheck(*this, Fault::Value, scalar(condition, getI1Type()), message, integers);
}

FailureOr<bool> Builder::decide(const Condition &condition, const Twine &message) {
  Condition simple = simplify(condition);
  if (simple.isConstant())
    return simple.isTrue();
  if (!canFork) {
    require(simple, message);
    return true;
  }
  if (!firstError)
    firstError = {loc, origin, message.str(), simple};
  return failure();
}

int64_t Builder::intern(StringRef text) {
  stringIds.try_emplace(getStringAttr(""), 0);
  return stringIds.try_emplace(getStringAttr(text), std::ssize(stringIds)).first->second;
}

ArrayAttr Builder::getInterned() {
  return stringIds.empty() ? nullptr : getArrayAttr(llvm::to_vector(stringIds.keys()));
}

SmallVector<OpFoldResult> Builder::getMixed(ArrayRef<Dim> dims) {
  SmallVector<OpFoldResult> mixed;
  for (const Dim &dim : dims)
    mixed.push_back(values.getMixed(dim));
  return mixed;
}

Dim Builder::createSize(Value size, Bounds bounds) {
  return Dim::symbol({.bounds = bounds, .source = size});
}

Dim Builder::replaceBySymbol(const Dim &size) {
  Value value = getValue(max(size, 0));
  Symbol symbol{.source = value, .isData = size.dependsOnData()};
  return known.symbols.try_emplace({value, 0}, Dim::symbol(symbol)).first->second;
}

Dim Builder::abbreviate(const Dim &size) {
  Dim simple = simplify(size);
  return isUnwieldy(simple) || simple.dependsOnData() ? replaceBySymbol(simple) : simple;
}

/// Whether more than sizes and constants went into a scalar.
static bool comesFromData(Value scalar) {
  SetVector<Value> seen;
  seen.insert(scalar);
  for (size_t next = 0; next < seen.size(); ++next) {
    Operation *op = seen[next].getDefiningOp();
    if (!op || op->getNumRegions() > 0 || !isMemoryEffectFree(op))
      return true;
    if (!isa<tensor::DimOp>(op))
      seen.insert_range(op->getOperands());
    if (isa<tensor::ExtractOp>(op))
      return true;
  }
  return false;
}

Dim Builder::toDim(const Scalar &scalar) {
  if (scalar.getDim())
    return *scalar.getDim();
  Scalar integer = isSymbolic(scalar.getType()) ? scalar : scalar.to(getI64Type());
  if (integer.getDim())
    return *integer.getDim();
  Value value = integer.getValue();
  auto [entry, isNew] = known.symbols.try_emplace({value, 0});
  if (isNew) {
    auto getBound = [&](const Scalar &bound) { return *bound.getDim()->getConstant(); };
    Bounds bounds{getBound(getLowest(*this, integer.getType())),
                  getBound(getHighest(*this, integer.getType()))};
    entry->second =
        Dim::symbol({.bounds = bounds, .source = value, .isData = comesFromData(value)});
  }
  return simplify(entry->second);
}

void Builder::setReshapeSource(const Tensor &result, const Tensor &source) {
  known.reshapeSources.try_emplace(result.value, source);
}

Tensor Builder::getReshapeSource(const Tensor &tensor) {
  auto entry = known.reshapeSources.find(tensor.value);
  bool isFound =
      entry != known.reshapeSources.end() && entry->second.elementType == tensor.elementType;
  return simplify(isFound ? entry->second : tensor);
}

Builder::Scope::Scope(Builder &b, Block *block) : b(b), guard(b), outer(b.known) {
  b.setInsertionPointToEnd(block);
}

Builder::Scope::~Scope() { b.known = std::move(outer); }

void Builder::discard(Operation *op) {
  values.forget(op);
  op->dropAllDefinedValueUses();
  op->erase();
}

} // namespace tensorc
