#include "frontends/Builder/Control/Control.h"
#include "frontends/Builder/Control/Packed.h"
#include "frontends/Builder/Control/Region.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace tensorc {

namespace {
struct Arm {
  explicit Arm(Builder &b) : trial(b) {}

  TrialBlock trial;
  /// What holds at its end.
  DimFacts facts;
  Data results;
  Tensors tensors;
};
} // namespace

/// An expression from outside the branches that is `first` in one and `second` in the other.
static std::optional<Dim> findCommon(const std::array<Arm, 2> &arms, const Dim &first,
                                     const Dim &second) {
  for (const Dim &candidate : {first, second})
    if (arms[0].trial.isVisibleOutside(candidate) && arms[1].trial.isVisibleOutside(candidate) &&
        arms[0].facts.simplify(candidate) == arms[0].facts.simplify(first) &&
        arms[1].facts.simplify(candidate) == arms[1].facts.simplify(second))
      return candidate;
  return std::nullopt;
}

/// The elements that two results have in common, if they have all in common.
static std::optional<Scalars> findCommonElements(const std::array<Arm, 2> &arms,
                                                 const Tensor &first, const Tensor &second) {
  if (!first.elements || !second.elements || first.shape != second.shape)
    return std::nullopt;
  Scalars elements;
  for (auto [x, y] : llvm::zip_equal(*first.elements, *second.elements)) {
    std::optional<Dim> common = findCommon(arms, x, y);
    if (!common)
      return std::nullopt;
    elements.push_back(*common);
  }
  return elements;
}

/// Makes the `scf.if` of arms whose tensors agree in rank.
static Tensors joinArms(Builder &b, const Condition &condition, std::array<Arm, 2> &arms) {
  SmallVector<PartialShape, 2> shapes;
  SmallVector<Type> types;
  std::vector<std::optional<Scalars>> elements;
  for (auto [first, second] : llvm::zip_equal(arms[0].tensors, arms[1].tensors)) {
    PartialShape &shape = shapes.emplace_back();
    for (auto [x, y] : llvm::zip_equal(first.shape, second.shape))
      shape.push_back(findCommon(arms, x, y));
    types.push_back(getPartialType(b, shape, first.elementType));
    elements.push_back(findCommonElements(arms, first, second));
  }
  auto op = b.emit<scf::IfOp>(types, b.getValue(condition),
                              /*addThenBlock=*/false, /*addElseBlock=*/false);
  for (auto [arm, region] : llvm::zip_equal(arms, op->getRegions())) {
    Builder::Scope scope(b, arm.trial.getBlock());
    SmallVector<Value> values;
    for (auto [tensor, type] : llvm::zip_equal(arm.tensors, types))
      values.push_back(b.castShape(tensor.value, type));
    b.emit<scf::YieldOp>(values);
    arm.trial.moveTo(region);
  }
  Tensors results;
  for (auto [index, like] : llvm::enumerate(arms[0].tensors))
    results.push_back(elements[index]
                          ? b.fromScalars(like.shape, like.elementType, *elements[index])
                          : wrapPartial(b, op.getResult(index), like.elementType, shapes[index]));
  return results;
}

/// Packs the two sequences at `index`, if their items differ in rank.
static void packRanks(Builder &b, std::array<Arm, 2> &arms, size_t index) {
  if (!arms[0].results[index].sequence || !arms[1].results[index].sequence)
    return;
  auto outline = mergeOutlines(findOutline(*arms[0].results[index].sequence),
                               findOutline(*arms[1].results[index].sequence));
  if (!outline || outline->spareAxes == 0)
    return;
  for (Arm &arm : arms) {
    Builder::Scope scope(b, arm.trial.getBlock());
    Sequence &sequence = *arm.results[index].sequence;
    sequence.items = toPacked(b, sequence, *outline);
  }
}

/// Gives the two tensors at `index` one rank.
static void padRanks(Builder &b, std::array<Arm, 2> &arms, size_t index) {
  if (!arms[0].results[index].tensor || !arms[1].results[index].tensor)
    return;
  int64_t rank =
      std::max(arms[0].results[index].tensor->getRank(), arms[1].results[index].tensor->getRank());
  for (Arm &arm : arms) {
    Builder::Scope scope(b, arm.trial.getBlock());
    Datum &datum = arm.results[index];
    int64_t missing = rank - datum.tensor->getRank();
    if (missing > 0)
      datum.tensor = unsqueeze(b, *datum.tensor, llvm::to_vector_of<Dim>(llvm::seq(missing)));
    datum.padding = datum.padding + missing;
  }
}

FailureOr<Data> branch(Builder &b, const Condition &condition,
                       function_ref<FailureOr<Data>(bool isThen)> body, bool *ranksDiffer,
                       ArrayRef<bool> mayPad) {
  if (Condition simple = b.simplify(condition); simple.isConstant())
    return body(simple.isTrue());
  std::array<Arm, 2> arms{Arm(b), Arm(b)};
  for (auto [index, arm] : llvm::enumerate(arms)) {
    Builder::Scope scope(b, arm.trial.getBlock());
    b.assume(index == 0 ? condition : !condition);
    FailureOr<Data> results = body(index == 0);
    if (failed(results) || b.hasFailed())
      return failure();
    arm.results = std::move(*results);
    arm.facts = b.getFacts();
  }
  if (arms[0].results.size() != arms[1].results.size())
    return b.error("its branches give different numbers of results");
  for (auto [index, isFree] : llvm::enumerate(mayPad)) {
    if (isFree) {
      padRanks(b, arms, index);
      packRanks(b, arms, index);
    }
  }

  SmallVector<Form, 2> forms;
  for (auto [first, second] : llvm::zip_equal(arms[0].results, arms[1].results)) {
    FailureOr<Form> form =
        Form::merge(b, Form::of(first, arms[0].trial), Form::of(second, arms[1].trial));
    if (failed(form))
      return failure();
    forms.push_back(*form);
    for (auto [arm, datum] : llvm::zip_equal(arms, std::array{&first, &second})) {
      Builder::Scope scope(b, arm.trial.getBlock());
      FailureOr<Tensors> tensors = form->flatten(b, *datum);
      if (failed(tensors))
        return failure();
      llvm::append_range(arm.tensors, *tensors);
    }
  }
  for (auto [first, second] : llvm::zip_equal(arms[0].tensors, arms[1].tensors)) {
    if (first.getRank() == second.getRank())
      continue;
    if (ranksDiffer)
      *ranksDiffer = true;
    return b.error("a rank must be known at compile time, but its branches lead to " +
                   toString(first.shape) + " and " + toString(second.shape) +
                   "; if a size decides the condition, pin or bound that with --dim");
  }

  // An output's rank is known before the run if it can be said without the branch's results.
  SmallVector<std::optional<Dim>> paddings(forms.size());
  for (auto [padding, first, second] : llvm::zip_equal(paddings, arms[0].results, arms[1].results))
    if (arms[0].trial.isVisibleOutside(first.padding) &&
        arms[1].trial.isVisibleOutside(second.padding))
      padding = select(condition, first.padding, second.padding);

  Tensors joined = joinArms(b, condition, arms);
  ArrayRef<Tensor> rest = joined;
  Data results;
  for (auto [form, padding] : llvm::zip_equal(forms, paddings)) {
    results.push_back(form.unflatten(b, rest));
    results.back().padding = padding.value_or(results.back().padding);
  }
  return results;
}

} // namespace tensorc
