// Each operand first sums the labels that only it has. Operands are then contracted in pairs.

#include "frontends/Builder/Math/Einsum.h"

#include "frontends/Builder/Core/Broadcast.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

#include <map>

namespace tensorc {
namespace {
/// A letter's code. The axes under an ellipsis count back from -1, so that they align at the right.
using Labels = SmallVector<int64_t>;

struct Factor {
  Tensor tensor;
  Labels labels;
};
using Sizes = std::map<int64_t, Dim>;
} // namespace

/// `getHidden` gives the number of axes under the ellipsis, from the number of letters.
static FailureOr<Labels> parseLabels(Builder &b, StringRef text,
                                     function_ref<int64_t(int64_t)> getHidden) {
  auto [head, tail] = text.split("...");
  if (!llvm::all_of(head, llvm::isAlpha) || !llvm::all_of(tail, llvm::isAlpha))
    return b.error("'" + text + "' in the equation is not letters with at most one ellipsis");
  Labels labels(head.begin(), head.end());
  if (text.contains("..."))
    for (int64_t axis = -getHidden(static_cast<int64_t>(text.size()) - 3); axis < 0; ++axis)
      labels.push_back(axis);
  llvm::append_range(labels, tail);
  return labels;
}

/// Finds each label's size, and leaves out of each factor the axes along which it repeats.
static Sizes unifySizes(Builder &b, MutableArrayRef<Factor> factors) {
  Sizes sizes;
  for (const Factor &factor : factors) {
    for (auto [label, size] : llvm::zip(factor.labels, factor.tensor.shape)) {
      Dim &known = sizes.try_emplace(label, 1).first->second;
      if (label < 0 || known == 1 || size == 1)
        known = broadcastShapes(b, known, size).front();
      else
        known =
            b.requireEqual(known, size, "the sizes of '" + Twine(static_cast<char>(label)) + "'");
    }
  }
  for (Factor &factor : factors) {
    auto shape = llvm::map_to_vector(factor.labels, [&](int64_t label) { return sizes[label]; });
    BroadcastSource source = prepareBroadcast(b, factor.tensor, shape);
    factor = {source.tensor,
              llvm::map_to_vector(source.axes, [&](int64_t axis) { return factor.labels[axis]; })};
  }
  return sizes;
}

/// Multiplies one or two factors, and sums over the labels that are not in `kept`.
static Factor combine(Builder &b, ArrayRef<Factor> factors, const Labels &kept, Sizes &sizes) {
  if (factors.size() == 1 && factors[0].labels == kept)
    return factors[0];
  Labels loops = kept;
  SmallVector<Access, 2> inputs;
  for (const Factor &factor : factors) {
    SmallVector<int64_t> indices;
    for (int64_t label : factor.labels) {
      if (!llvm::is_contained(loops, label))
        loops.push_back(label);
      indices.push_back(llvm::find(loops, label) - loops.begin());
    }
    inputs.emplace_back(factor.tensor, indices);
  }
  auto shape = llvm::map_to_vector(kept, [&](int64_t label) { return sizes[label]; });
  Type type = factors[0].tensor.elementType;
  if (loops.size() == kept.size())
    return {generateWith(b, inputs, shape, type,
                         [](auto in, auto) { return in.size() == 2 ? in[0] * in[1] : in[0]; }),
            kept};
  if (factors.size() == 2)
    return {
        contract(b, inputs[0], inputs[1], shape, llvm::to_vector(llvm::seq<int64_t>(kept.size()))),
        kept};
  return {generic(b, inputs, {b.full(shape, type, 0)},
                  [](auto in, auto) -> Scalars { return {in[1] + in[0]}; })[0],
          kept};
}

/// The distinct labels of `factors` that the result or one of `others` has.
static Labels getLiveLabels(ArrayRef<Factor> factors, ArrayRef<Factor> others,
                            const Labels &result) {
  SetVector<int64_t> live;
  for (const Factor &factor : factors)
    for (int64_t label : factor.labels)
      if (llvm::is_contained(result, label) || llvm::any_of(others, [&](const Factor &other) {
            return &other != &factor && llvm::is_contained(other.labels, label);
          }))
        live.insert(label);
  return Labels(live.getArrayRef());
}

static Tensor evaluate(Builder &b, SmallVector<Factor, 0> factors, const Labels &result) {
  Sizes sizes = unifySizes(b, factors);
  if (b.hasFailed())
    return factors[0].tensor;
  if (factors.size() > 1)
    for (Factor &factor : factors)
      factor = combine(b, factor, getLiveLabels(factor, factors, result), sizes);

  while (factors.size() > 2) {
    // The partner that shares the most labels keeps outer products from forming early.
    auto countShared = [&](const Factor &other) {
      return llvm::count_if(other.labels, [&](int64_t label) {
        return llvm::is_contained(factors[0].labels, label);
      });
    };
    std::swap(factors[1],
              *std::ranges::max_element(factors.begin() + 1, factors.end(), {}, countShared));
    ArrayRef<Factor> pair = ArrayRef(factors).take_front(2);
    factors[1] =
        combine(b, pair, getLiveLabels(pair, ArrayRef(factors).drop_front(2), result), sizes);
    factors.erase(factors.begin());
  }
  return combine(b, factors, result, sizes).tensor;
}

FailureOr<Tensor> einsum(Builder &b, StringRef equation, ArrayRef<Tensor> operands) {
  std::string compact = equation.str();
  std::erase(compact, ' ');
  auto [left, right] = StringRef(compact).split("->");
  SmallVector<StringRef> terms;
  left.split(terms, ',');
  if (terms.size() != operands.size())
    return b.error("the equation '" + equation + "' does not have " + Twine(operands.size()) +
                   " operands");

  SmallVector<Factor, 0> factors;
  std::map<int64_t, int> uses;
  for (auto [term, operand] : llvm::zip(terms, operands)) {
    FailureOr<Labels> labels =
        parseLabels(b, term, [&](int64_t letters) { return operand.getRank() - letters; });
    if (failed(labels))
      return failure();
    if (labels->size() != operand.shape.size())
      return b.error("'" + term + "' does not fit an operand of shape " + toString(operand.shape));
    for (int64_t label : *labels)
      ++uses[label];
    factors.push_back({convert(b, operand, getSumType(operand.elementType)), *labels});
  }

  Labels result;
  if (StringRef(compact).contains("->")) {
    int64_t hidden = uses.empty() ? 0 : -uses.begin()->first;
    FailureOr<Labels> labels = parseLabels(b, right, [&](int64_t) { return hidden; });
    if (failed(labels))
      return failure();
    result = *labels;
    for (int64_t label : result)
      if (!uses.contains(label) || llvm::count(result, label) > 1)
        return b.error("the result's label '" + Twine(static_cast<char>(label)) +
                       "' is repeated, or is in no operand");
  } else {
    for (auto [label, count] : uses)
      if (label < 0 || count == 1)
        result.push_back(label);
  }
  return convert(b, evaluate(b, std::move(factors), result), operands[0].elementType);
}

} // namespace tensorc
