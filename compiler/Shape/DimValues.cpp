#include "compiler/Shape/DimValues.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace tensorc;
using Kind = Dim::Kind;
using Predicate = arith::CmpIPredicate;

/// Both values dominate some one place, so one of them dominates the other.
static bool isDefinedBefore(Value a, Value b) {
  if (a.getParentBlock() != b.getParentBlock())
    return a.getParentRegion()->isProperAncestor(b.getParentRegion());
  Operation *first = a.getDefiningOp();
  Operation *second = b.getDefiningOp();
  return second && (!first || first->isBeforeInBlock(second));
}

template <typename Op, typename... Args>
Value DimValues::create(ArrayRef<Value> operands, Args... args) {
  OpBuilder b(operands.front().getContext());
  b.setInsertionPointAfterValue(*llvm::max_element(operands, isDefinedBefore));
  return Op::create(b, b.getUnknownLoc(), args...);
}

template <typename Op>
Value DimValues::combine(Value a, Value b) {
  return create<Op>({a, b}, a, b);
}

Value DimValues::getConstant(TypedAttr attribute) {
  Value &value = constants[attribute];
  if (!value) {
    OpBuilder b = OpBuilder::atBlockBegin(&entry);
    value = arith::ConstantOp::create(b, b.getUnknownLoc(), attribute);
  }
  return value;
}

Value DimValues::get(const Dim &dim) {
  return get(dim, IndexType::get(entry.getParentOp()->getContext()));
}

Value DimValues::get(const Condition &condition) {
  return get(condition.toDim(), IntegerType::get(entry.getParentOp()->getContext(), 1));
}

OpFoldResult DimValues::getMixed(const Dim &dim) {
  if (std::optional<int64_t> constant = dim.getConstant())
    return IntegerAttr::get(IndexType::get(entry.getParentOp()->getContext()), *constant);
  return get(dim);
}

Value DimValues::get(const Dim &dim, Type type) {
  if (std::optional<int64_t> constant = dim.getConstant()) {
    unsigned width = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
    return getConstant(
        IntegerAttr::get(type, APInt(64, width == 1 ? *constant != 0 : *constant).trunc(width)));
  }
  if (auto known = values[type].find(dim); known != values[type].end())
    return known->second;
  const Dim::Atom *atom = dim.getAtom();
  Value value;
  if (atom && atom->symbol && atom->symbol->source.getType() == type) {
    value = atom->symbol->source;
  } else if (type.isIndex()) {
    value = compute(dim);
  } else if (type.isInteger(1)) {
    value = compute(ne(dim, 0));
  } else {
    Value index = get(dim);
    value = create<arith::IndexCastOp>(index, type, index);
  }
  return values[type][dim] = value;
}

Value DimValues::compute(const Dim &dim) {
  if (const Dim::Atom *atom = dim.getAtom())
    return compute(*atom);
  Dim::Term last = dim.getTerms().back();
  if (dim.getTerms().size() > 1) {
    Dim tail = Dim::sum({last});
    Value head = get(dim - tail);
    if (last.coefficient < 0 && !tail.isConstant())
      return combine<arith::SubIOp>(head, get(-tail));
    return combine<arith::AddIOp>(head, get(tail));
  }
  Dim factor = std::exchange(last.coefficient, 1);
  if (factor == 1) {
    factor = Dim(last.factors.back());
    last.factors.pop_back();
  }
  Value head = get(Dim::sum({last}));
  return combine<arith::MulIOp>(head, get(factor));
}

Value DimValues::compute(const Dim::Atom &atom) {
  Type index = IndexType::get(entry.getParentOp()->getContext());
  Type boolean = IntegerType::get(index.getContext(), 1);
  ArrayRef<Dim> operands = atom.operands;
  auto fold = [&](function_ref<Value(Value, Value)> step) {
    Value result = get(operands.front());
    for (const Dim &operand : operands.drop_front())
      result = step(result, get(operand));
    return result;
  };
  auto choose = [&](Value condition, Value a, Value b) {
    return create<arith::SelectOp>({condition, a, b}, condition, a, b);
  };
  // The op may land above the check that keeps its divisor positive.
  auto makePositive = [&](Value divisor) {
    return operands[1].isConstant() ? divisor : combine<arith::MaxSIOp>(divisor, get(1));
  };

  switch (atom.kind) {
  case Kind::Symbol: {
    Value source = atom.symbol->source;
    if (atom.symbol->axis) {
      Value axis = get(*atom.symbol->axis);
      return create<tensor::DimOp>({source, axis}, source, axis);
    }
    return source.getType() == boolean ? create<arith::IndexCastUIOp>(source, index, source)
                                       : create<arith::IndexCastOp>(source, index, source);
  }
  case Kind::FloorDiv:
    return fold([&](Value a, Value b) { return combine<arith::FloorDivSIOp>(a, makePositive(b)); });
  case Kind::Mod:
    return fold([&](Value a, Value b) {
      Value divisor = makePositive(b);
      Value quotient = combine<arith::FloorDivSIOp>(a, divisor);
      return combine<arith::SubIOp>(a, combine<arith::MulIOp>(quotient, divisor));
    });
  case Kind::Min:
    return fold([&](Value a, Value b) { return combine<arith::MinSIOp>(a, b); });
  case Kind::Max:
    return fold([&](Value a, Value b) { return combine<arith::MaxSIOp>(a, b); });
  case Kind::Broadcast:
    return fold([&](Value a, Value b) {
      Value one = get(1);
      return choose(create<arith::CmpIOp>({a, one}, Predicate::eq, a, one), b, a);
    });
  case Kind::Equal:
  case Kind::Less:
  case Kind::All: {
    Value condition = get(Dim(std::make_shared<const Dim::Atom>(atom)), boolean);
    return create<arith::IndexCastUIOp>(condition, index, condition);
  }
  case Kind::Select: {
    Value condition = get(operands[0], boolean);
    Value first = get(operands[1]);
    return choose(condition, first, get(operands[2]));
  }
  }
  llvm_unreachable("every kind is handled");
}

static Predicate getPredicate(DimComparison::Relation relation) {
  switch (relation) {
  case DimComparison::Relation::Equal:
    return Predicate::eq;
  case DimComparison::Relation::NotEqual:
    return Predicate::ne;
  case DimComparison::Relation::Less:
    return Predicate::slt;
  case DimComparison::Relation::LessEqual:
    return Predicate::sle;
  }
  llvm_unreachable("every relation is handled");
}

Value DimValues::compute(const Condition &condition) {
  Conditions conjuncts = condition.getConjuncts();
  bool needsAll = conjuncts.size() > 1;
  if (Conditions parts = needsAll ? conjuncts : condition.getDisjuncts(); parts.size() > 1) {
    Value result = get(parts.front());
    for (const Condition &part : llvm::drop_begin(parts))
      result = needsAll ? combine<arith::AndIOp>(result, get(part))
                        : combine<arith::OrIOp>(result, get(part));
    return result;
  }
  auto [relation, left, right] = condition.getComparison().value_or(
      DimComparison{DimComparison::Relation::NotEqual, condition.toDim(), 0});
  Value a = get(left);
  Value b = get(right);
  return create<arith::CmpIOp>({a, b}, getPredicate(relation), a, b);
}

void DimValues::forget(Operation *op) {
  for (auto &[type, known] : values)
    std::erase_if(known, [&](auto &entry) {
      return op->isAncestor(Value(entry.second).getParentBlock()->getParentOp());
    });
}
