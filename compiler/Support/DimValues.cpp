#include "compiler/Support/DimValues.h"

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

OpFoldResult DimValues::getMixed(const Dim &dim) {
  if (std::optional<int64_t> constant = dim.getConstant())
    return IntegerAttr::get(IndexType::get(entry.getParentOp()->getContext()), *constant);
  return get(dim);
}

Value DimValues::get(const Dim &dim, Type type) {
  if (std::optional<int64_t> constant = dim.getConstant()) {
    unsigned width = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
    return getConstant(IntegerAttr::get(type, APInt(64, *constant).trunc(width)));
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
    value = computeCondition(dim);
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
  case Kind::Less: {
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

Value DimValues::computeCondition(const Dim &condition) {
  auto compare = [&](Predicate predicate, const Dim &x, const Dim &y) {
    Value a = get(x);
    Value b = get(y);
    return create<arith::CmpIOp>({a, b}, predicate, a, b);
  };
  Dim negation = 1 - condition;
  bool isNegated = negation.getAtom();
  const Dim::Atom *atom = (isNegated ? negation : condition).getAtom();
  if (atom && atom->kind == Kind::Equal)
    return compare(isNegated ? Predicate::ne : Predicate::eq, atom->operands[0], atom->operands[1]);
  if (atom && atom->kind == Kind::Less)
    return compare(isNegated ? Predicate::sge : Predicate::slt, atom->operands[0],
                   atom->operands[1]);
  if (atom && !isNegated && (atom->kind == Kind::Min || atom->kind == Kind::Max) &&
      llvm::all_of(atom->operands, [](const Dim &operand) {
        Bounds bounds = operand.getBounds();
        return bounds.min == 0 && bounds.max == 1;
      })) {
    Value result;
    for (const Dim &operand : atom->operands) {
      Value next = get(operand, IntegerType::get(entry.getParentOp()->getContext(), 1));
      if (!result)
        result = next;
      else
        result = atom->kind == Kind::Min ? combine<arith::AndIOp>(result, next)
                                         : combine<arith::OrIOp>(result, next);
    }
    return result;
  }
  return compare(Predicate::ne, condition, 0);
}

void DimValues::forget(Operation *op) {
  for (auto &[type, known] : values)
    std::erase_if(known, [&](auto &entry) {
      return op->isAncestor(Value(entry.second).getParentBlock()->getParentOp());
    });
}
