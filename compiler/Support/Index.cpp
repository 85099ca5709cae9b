#include "compiler/Support/Index.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace tensorc {

Index::Index(ImplicitLocOpBuilder &b, OpFoldResult value) : builder(&b) {
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    coefficient = *constant;
  else
    factors.push_back(cast<Value>(value));
}

std::optional<int64_t> Index::getConstant() const {
  return isConstant() ? std::optional(coefficient) : std::nullopt;
}

std::pair<Index, int64_t> Index::splitConstant() const {
  if (isConstant())
    return {0, coefficient};
  auto sum = factors.size() == 1 ? factors[0].getDefiningOp<arith::AddIOp>() : nullptr;
  std::optional<int64_t> addend = sum ? getConstantIntValue(sum.getRhs()) : std::nullopt;
  if (!addend)
    return {*this, 0};
  auto [variable, constant] = Index(*builder, sum.getLhs()).splitConstant();
  return {variable * coefficient, (constant + *addend) * coefficient};
}

Value Index::toValue(ImplicitLocOpBuilder &b) const {
  Value result;
  for (Value factor : factors)
    result = result ? arith::MulIOp::create(b, result, factor) : factor;
  if (result && coefficient == 1)
    return result;
  Value constant = arith::ConstantIndexOp::create(b, coefficient);
  return result ? arith::MulIOp::create(b, result, constant) : constant;
}

OpFoldResult Index::toMixed(ImplicitLocOpBuilder &b) const {
  return isConstant() ? OpFoldResult(b.getIndexAttr(coefficient)) : toValue(b);
}

template <typename OpT>
Index Index::emit(const Index &a, const Index &b) {
  ImplicitLocOpBuilder &builder = *(a.isConstant() ? b.builder : a.builder);
  Value left = a.toValue(builder);
  Value right = b.toValue(builder);
  return Index(builder, OpT::create(builder, left, right).getResult());
}

bool operator==(const Index &a, const Index &b) {
  return a.coefficient == b.coefficient && std::ranges::is_permutation(a.factors, b.factors);
}

Index operator*(const Index &a, const Index &b) {
  if (a.coefficient == 0 || b.coefficient == 0)
    return 0;
  Index result = a;
  result.coefficient *= b.coefficient;
  result.factors.append(b.factors);
  result.builder = a.isConstant() ? b.builder : a.builder;
  return result;
}

Index operator+(const Index &a, const Index &b) {
  if (a == 0 || b == 0)
    return a == 0 ? b : a;
  if (!std::ranges::is_permutation(a.factors, b.factors))
    return Index::emit<arith::AddIOp>(a, b);
  Index result = a;
  result.coefficient += b.coefficient;
  return result.coefficient == 0 ? 0 : result;
}

Index operator/(const Index &a, const Index &b) {
  // A divisor of 0 counts the tiles of an empty axis, so the code that uses the result never runs.
  if (a == 0 || b == 0)
    return 0;
  if (a == b)
    return 1;
  if (!b.isConstant() || !(a.isConstant() || a.isMultipleOf(b.coefficient)))
    return Index::emit<arith::DivUIOp>(a, b);
  Index result = a;
  result.coefficient /= b.coefficient;
  return result;
}

Index operator%(const Index &a, const Index &b) {
  if (a == 0 || b == 0 || (b.isConstant() && a.isMultipleOf(b.coefficient)))
    return 0;
  if (a.isConstant() && b.isConstant())
    return a.coefficient % b.coefficient;
  return Index::emit<arith::RemUIOp>(a, b);
}

Index min(const Index &a, const Index &b) {
  if (a.isConstant() && b.isConstant())
    return std::min(a.coefficient, b.coefficient);
  return a == b ? a : Index::emit<arith::MinSIOp>(a, b);
}

Index max(const Index &a, const Index &b) {
  if (a.isConstant() && b.isConstant())
    return std::max(a.coefficient, b.coefficient);
  return a == b ? a : Index::emit<arith::MaxSIOp>(a, b);
}

Index ceilDiv(const Index &a, const Index &b) {
  if (a == b || (b.isConstant() && a.isMultipleOf(*b.getConstant())))
    return a / b;
  return (a + (b - 1)) / b;
}

Index roundUp(const Index &a, const Index &b) { return ceilDiv(a, b) * b; }

Index product(ArrayRef<Index> factors) {
  Index result = 1;
  for (const Index &factor : factors)
    result = result * factor;
  return result;
}

Indices toIndices(ImplicitLocOpBuilder &b, ArrayRef<OpFoldResult> values) {
  Indices indices;
  for (OpFoldResult value : values)
    indices.emplace_back(b, value);
  return indices;
}

Indices getDenseStrides(ArrayRef<Index> sizes) {
  Indices strides;
  for (size_t i = 0; i < sizes.size(); ++i)
    strides.push_back(product(sizes.drop_front(i + 1)));
  return strides;
}

Values emitLoop(ImplicitLocOpBuilder &b, const Index &begin, const Index &end, const Index &step,
                ValueRange carried, function_ref<Values(Index, ValueRange)> body,
                int64_t unrollLimit) {
  Values values(carried);
  if (begin == end)
    return values;
  if (begin.isConstant() && end.isConstant() && step.isConstant() &&
      *end.getConstant() - *begin.getConstant() <= unrollLimit * *step.getConstant()) {
    for (int64_t i = *begin.getConstant(); i < *end.getConstant(); i += *step.getConstant())
      values = body(i, values);
    return values;
  }
  Values bounds = {begin.toValue(b), end.toValue(b), step.toValue(b)};
  auto buildBody = [&](OpBuilder &nested, Location, Value i, ValueRange arguments) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(nested.getBlock());
    Values next = body(Index(b, i), arguments);
    scf::YieldOp::create(b, next);
  };
  return scf::ForOp::create(b, bounds[0], bounds[1], bounds[2], carried, buildBody).getResults();
}

void emitLoop(ImplicitLocOpBuilder &b, const Index &begin, const Index &end, const Index &step,
              function_ref<void(Index)> body) {
  emitLoop(b, begin, end, step, {}, [&](const Index &i, ValueRange) {
    body(i);
    return Values();
  });
}

void emitLoops(ImplicitLocOpBuilder &b, ArrayRef<Index> sizes,
               function_ref<void(ArrayRef<Index>)> body) {
  if (sizes.empty())
    return body({});
  emitLoops(b, sizes.drop_back(), [&](ArrayRef<Index> outer) {
    emitLoop(b, 0, sizes.back(), 1, [&](const Index &i) {
      Indices point(outer);
      point.push_back(i);
      body(point);
    });
  });
}

static std::optional<bool> foldLess(const Index &left, const Index &right) {
  if (left.isConstant() && right.isConstant())
    return *left.getConstant() < *right.getConstant();
  return left == right ? std::optional(false) : std::nullopt;
}

static Value emitLess(ImplicitLocOpBuilder &b, const Index &left, const Index &right) {
  Values sides = {left.toValue(b), right.toValue(b)};
  return arith::CmpIOp::create(b, arith::CmpIPredicate::slt, sides[0], sides[1]);
}

void emitIfLess(ImplicitLocOpBuilder &b, const Index &left, const Index &right,
                function_ref<void()> then, function_ref<void()> otherwise) {
  if (std::optional<bool> less = foldLess(left, right)) {
    if (function_ref<void()> taken = *less ? then : otherwise)
      taken();
    return;
  }
  auto branch = scf::IfOp::create(b, emitLess(b, left, right), bool(otherwise));
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(branch.thenBlock());
  then();
  if (otherwise) {
    b.setInsertionPointToStart(branch.elseBlock());
    otherwise();
  }
}

Index selectIfLess(ImplicitLocOpBuilder &b, const Index &left, const Index &right,
                   const Index &then, const Index &otherwise) {
  if (std::optional<bool> less = foldLess(left, right))
    return *less ? then : otherwise;
  Values operands = {emitLess(b, left, right), then.toValue(b), otherwise.toValue(b)};
  return Index(b, arith::SelectOp::create(b, operands[0], operands[1], operands[2]).getResult());
}

} // namespace tensorc
