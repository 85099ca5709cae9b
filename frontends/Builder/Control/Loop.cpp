// A loop's body is built on trial, first for the shapes that the loop starts with. Each carried
// size that a trip is not proven to keep then becomes a symbol, until the body gives what it takes.
// A trip that changes a rank is peeled off, and the loop starts from what that trip gives.
#include "frontends/Builder/Control/Control.h"
#include "frontends/Builder/Control/Region.h"
#include "frontends/Builder/Control/Sequence.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace tensorc {

namespace {
/// One tensor that goes round the loop.
struct Carry {
  Tensor initial;
  /// The sizes that every trip keeps.
  PartialShape shape;
  /// What the latest trial yields.
  Value next;

  explicit Carry(const Tensor &initial)
      : initial(initial), shape(initial.shape.begin(), initial.shape.end()) {}
  RankedTensorType getType(Builder &b) const {
    return getPartialType(b, shape, initial.elementType);
  }
  Tensor wrap(Builder &b, Value value) const {
    return wrapPartial(b, value, initial.elementType, shape);
  }
  Tensor addArgument(Builder &b, const TrialBlock &trial) const {
    return wrap(b, trial.getBlock()->addArgument(getType(b), b.getLoc()));
  }
};

/// One value that the loop's body takes and gives.
struct Variable {
  Datum initial;
  Form form;
  /// Empty until `form` has been laid out.
  std::optional<std::vector<Carry>> carries;
};

class LoopBuilder {
public:
  using Body = function_ref<FailureOr<LoopValues>(const Dim &, ArrayRef<Datum>)>;

  LoopBuilder(Builder &b, const std::optional<Dim> &limit, const Condition &condition, Body body)
      : b(b), limit(limit), condition(condition), body(body) {}

  FailureOr<LoopValues> build(ArrayRef<Datum> initial);

  /// Whether `build` has failed because the first trip is unlike the others.
  bool needsPeeling = false;
  /// The shapes and types of the scanned results if there is no trip.
  SmallVector<std::pair<Shape, Type>, 2> emptyStacks;

private:
  /// These return whether the trial holds.
  FailureOr<bool> tryBody(TrialBlock &trial);
  FailureOr<bool> carryOver(Variable &variable, const Datum &result, const TrialBlock &trial);
  LogicalResult stackRows(const TrialBlock &trial, const Tensor &row);
  ValueRange emitFor(TrialBlock &trial, ArrayRef<Value> initial, ArrayRef<Value> next);
  ValueRange emitWhile(TrialBlock &trial, ArrayRef<Value> initial, ArrayRef<Value> next);
  FailureOr<LoopValues> finish(TrialBlock &trial);

  Builder &b;
  std::optional<Dim> limit;
  Condition condition;
  Body body;
  std::vector<Variable> variables;
  std::vector<Carry> stacks;
  Dim trip;
  Condition goesOn = true;
  Tensors rows;
  /// Set if it is known before the loop.
  std::optional<Dim> tripCount;
};
} // namespace

/// Whether a tensor without elements only stands in for one that the first trip makes.
static bool isPlaceholder(const Tensor &initial, const Tensor &next) {
  return initial.isStaticallyEmpty() &&
         llvm::count_if(llvm::zip(initial.shape, next.shape), [](const auto &sizes) {
           return std::get<0>(sizes) != std::get<1>(sizes);
         }) > 1;
}

FailureOr<bool> LoopBuilder::carryOver(Variable &variable, const Datum &result,
                                       const TrialBlock &trial) {
  FailureOr<Form> form = Form::merge(b, variable.form, Form::of(result, trial));
  if (failed(form))
    return failure();
  if (!form->hasSameLayout(variable.form)) {
    variable.form = *form;
    variable.carries.reset();
    return false;
  }
  FailureOr<Tensors> tensors = variable.form.flatten(b, result);
  if (failed(tensors))
    return failure();
  bool holds = true;
  for (auto [carry, tensor] : llvm::zip_equal(*variable.carries, *tensors)) {
    needsPeeling = tensor.getRank() != carry.initial.getRank() ||
                   (b.canFork && result.tensor && isPlaceholder(carry.initial, tensor));
    if (needsPeeling)
      return b.error("a carried value must keep its rank after two trips, but goes from " +
                     toString(carry.initial.shape) + " to " + toString(tensor.shape));
    carry.next = tensor.value;
    for (auto [kept, size] : llvm::zip_equal(carry.shape, tensor.shape)) {
      if (kept && b.simplify(*kept) != b.simplify(size)) {
        kept.reset();
        holds = false;
      }
    }
  }
  return holds;
}

FailureOr<bool> LoopBuilder::tryBody(TrialBlock &trial) {
  Builder::Scope scope(b, trial.getBlock());
  int64_t mostTrips = limit ? std::max<int64_t>(limit->getBounds().max, 1) : INT64_MAX;
  trip =
      b.createSize(trial.getBlock()->addArgument(b.getIndexType(), b.getLoc()), {0, mostTrips - 1});
  b.assume(both(condition, limit ? lt(trip, *limit) : true));
  Data arguments;
  for (const Variable &variable : variables) {
    Tensors tensors;
    for (const Carry &carry : *variable.carries)
      tensors.push_back(carry.addArgument(b, trial));
    ArrayRef<Tensor> rest = tensors;
    arguments.push_back(variable.form.unflatten(b, rest));
  }
  FailureOr<LoopValues> values = body(trip, arguments);
  if (failed(values) || b.hasFailed())
    return failure();
  goesOn = b.simplify(values->goesOn);
  rows = values->scanned;
  emptyStacks.clear();
  for (const Tensor &row : rows) {
    Shape &shape =
        emptyStacks.emplace_back(trial.approximateOutside(row.shape), row.elementType).first;
    shape.insert(shape.begin(), 0);
  }
  bool holds = true;
  for (auto [variable, result] : llvm::zip_equal(variables, values->carried)) {
    FailureOr<bool> kept = carryOver(variable, result, trial);
    if (failed(kept))
      return failure();
    holds &= *kept;
  }
  return holds;
}

/// Writes `row` into a tensor that is made before the loop, if its size is known there. Otherwise
/// that tensor grows by a row on each trip.
LogicalResult LoopBuilder::stackRows(const TrialBlock &trial, const Tensor &row) {
  auto isVisible = [&](const Dim &size) { return trial.isVisibleOutside(size); };
  bool isSized = tripCount && llvm::all_of(row.shape, isVisible);
  Shape shape = trial.approximateOutside(row.shape);
  shape.insert(shape.begin(), isSized ? *tripCount : 0);
  Carry &carry = stacks.emplace_back(b.empty(shape, row.elementType));
  if (!isSized)
    carry.shape.front().reset();
  for (auto [kept, size] : llvm::zip_equal(llvm::drop_begin(carry.shape), row.shape))
    if (!isVisible(size))
      kept.reset();

  Builder::Scope scope(b, trial.getBlock());
  Tensor sofar = carry.addArgument(b, trial);
  FailureOr<Tensor> next =
      isSized ? insertRow(b, row, sofar, 0, trip)
              : extend(b, sofar, unsqueeze(b, row, {0}), /*axis=*/0, eq(sofar.shape[0], 0));
  if (failed(next))
    return failure();
  carry.next = next->value;
  return success();
}

ValueRange LoopBuilder::emitFor(TrialBlock &trial, ArrayRef<Value> initial, ArrayRef<Value> next) {
  auto op = b.emit<scf::ForOp>(b.getValue(0), b.getValue(*tripCount), b.getValue(1), initial);
  trial.moveTo(op.getRegion());
  Builder::Scope scope(b, op.getBody());
  b.emit<scf::YieldOp>(next);
  return op.getResults();
}

/// The first region takes whether to go on, the trip, and the tensors. It passes on all but the
/// first.
ValueRange LoopBuilder::emitWhile(TrialBlock &trial, ArrayRef<Value> initial,
                                  ArrayRef<Value> next) {
  auto prepend = [&](const Condition &flag, const Dim &index, ArrayRef<Value> tensors) {
    SmallVector<Value> values{b.getValue(flag), b.getValue(index)};
    llvm::append_range(values, tensors);
    return values;
  };
  SmallVector<Value> operands = prepend(condition, 0, initial);
  SmallVector<Type> types(ValueRange(operands).getTypes());
  auto op = b.emit<scf::WhileOp>(ArrayRef(types).drop_front(), operands);
  trial.moveTo(op.getAfter());
  {
    Builder::Scope scope(b, op.getAfterBody());
    b.emit<scf::YieldOp>(prepend(goesOn, b.createSize(op.getAfterArguments()[0]) + 1, next));
  }
  Block &test = op.getBefore().emplaceBlock();
  test.addArguments(types, SmallVector<Location>(types.size(), b.getLoc()));
  Builder::Scope scope(b, &test);
  Scalar runs(b, test.getArgument(0));
  if (limit && *limit != INT64_MAX)
    runs = runs & (Scalar(b, test.getArgument(1)) < *limit);
  b.emit<scf::ConditionOp>(runs.getValue(), test.getArguments().drop_front());
  return op.getResults().drop_front();
}

FailureOr<LoopValues> LoopBuilder::finish(TrialBlock &trial) {
  if (goesOn.isTrue() && !limit)
    return b.error("the loop never ends");
  if (goesOn.isTrue())
    tripCount = b.simplify(select(condition, max(*limit, 0), 0));
  for (const Tensor &row : rows)
    if (failed(stackRows(trial, row)))
      return failure();

  std::vector<Carry> carries;
  for (const Variable &variable : variables)
    llvm::append_range(carries, *variable.carries);
  llvm::append_range(carries, stacks);
  SmallVector<Value> initial;
  SmallVector<Value> next;
  for (const Carry &carry : carries) {
    initial.push_back(b.castShape(carry.initial.value, carry.getType(b)));
    Builder::Scope scope(b, trial.getBlock());
    next.push_back(b.castShape(carry.next, carry.getType(b)));
  }
  ValueRange results = tripCount ? emitFor(trial, initial, next) : emitWhile(trial, initial, next);

  Tensors tensors;
  for (auto [carry, result] : llvm::zip_equal(carries, results))
    tensors.push_back(carry.wrap(b, result));
  ArrayRef<Tensor> rest = tensors;
  LoopValues values;
  for (const Variable &variable : variables)
    values.carried.push_back(variable.form.unflatten(b, rest));
  values.scanned.assign(rest.begin(), rest.end());
  return values;
}

FailureOr<LoopValues> LoopBuilder::build(ArrayRef<Datum> initial) {
  for (const Datum &datum : initial)
    variables.push_back({datum, Form::of(datum, TrialBlock(b))});
  // Each trial that does not hold makes a form or a size more general, so this ends.
  while (true) {
    for (Variable &variable : variables) {
      if (variable.carries)
        continue;
      FailureOr<Tensors> tensors = variable.form.flatten(b, variable.initial);
      if (failed(tensors))
        return failure();
      variable.carries.emplace(tensors->begin(), tensors->end());
    }
    TrialBlock trial(b);
    FailureOr<bool> holds = tryBody(trial);
    if (failed(holds))
      return failure();
    if (*holds)
      return finish(trial);
  }
}

static FailureOr<LoopValues> peelLoop(Builder &b, const std::optional<Dim> &limit,
                                      const Condition &condition, ArrayRef<Datum> initial,
                                      LoopBuilder::Body body, int peelsLeft) {
  LoopBuilder whole(b, limit, condition, body);
  FailureOr<LoopValues> values = whole.build(initial);
  if (succeeded(values) || !whole.needsPeeling || peelsLeft == 0)
    return values;
  b.takeError();
  FailureOr<bool> runs = b.decide(both(condition, limit ? lt(0, *limit) : true),
                                  "without a trip, a carried value would keep another rank");
  if (failed(runs))
    return failure();
  if (!*runs) {
    values = LoopValues{initial};
    for (const auto &[shape, type] : whole.emptyStacks)
      values->scanned.push_back(b.empty(shape, type));
    return values;
  }
  FailureOr<LoopValues> first = body(0, initial);
  if (failed(first) || b.hasFailed())
    return failure();
  values = peelLoop(
      b, limit && *limit != INT64_MAX ? *limit - 1 : limit, b.simplify(first->goesOn),
      first->carried,
      [&](const Dim &trip, ArrayRef<Datum> carried) { return body(trip + 1, carried); },
      peelsLeft - 1);
  if (failed(values))
    return failure();
  for (auto [rest, row] : llvm::zip_equal(values->scanned, first->scanned)) {
    Tensor head = unsqueeze(b, row, {0});
    // Without further trips, the other sizes of `rest` mean nothing.
    FailureOr<Tensor> none = extend(b, rest, narrow(b, head, 0, 0, 0), 0, eq(rest.shape[0], 0));
    if (failed(none))
      return failure();
    rest = concat(b, {head, *none}, 0).value_or(head);
  }
  return values;
}

FailureOr<LoopValues> loop(Builder &b, const std::optional<Dim> &limit, const Condition &condition,
                           ArrayRef<Datum> initial,
                           function_ref<FailureOr<LoopValues>(const Dim &, ArrayRef<Datum>)> body) {
  return peelLoop(b, limit, condition, initial, body, /*peelsLeft=*/2);
}

FailureOr<Tensors> repeat(Builder &b, const Dim &count, ArrayRef<Tensor> initial, LoopBody body) {
  auto step = [&](const Dim &trip, ArrayRef<Datum> carried) -> FailureOr<LoopValues> {
    FailureOr<Tensors> next = body(trip, getTensors(carried));
    if (failed(next))
      return failure();
    return LoopValues{Data(next->begin(), next->end())};
  };
  FailureOr<LoopValues> values = loop(b, count, true, Data(initial.begin(), initial.end()), step);
  if (failed(values))
    return failure();
  return getTensors(values->carried);
}

} // namespace tensorc
