#include "frontends/Builder/Control/Region.h"

#include "frontends/Builder/Control/Packed.h"
#include "frontends/Builder/Control/Sequence.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace tensorc {

TrialBlock::TrialBlock(Builder &b) : b(b), holder(b.emit<scf::ExecuteRegionOp>(TypeRange())) {
  holder->getRegion(0).emplaceBlock();
}

TrialBlock::~TrialBlock() { b.discard(holder); }

bool TrialBlock::isVisibleOutside(const Dim &dim) const {
  return !dim.contains([&](const Dim::Atom &atom) {
    return atom.symbol &&
           holder->getRegion(0).isAncestor(Value(atom.symbol->source).getParentRegion());
  });
}

Shape TrialBlock::approximateOutside(ArrayRef<Dim> shape) const {
  // Facts from inside, such as that a size is not negative, need not hold if the block never runs.
  return llvm::map_to_vector<4>(shape, [&](const Dim &size) {
    return isVisibleOutside(size) ? max(DimFacts().simplify(size), 0) : 0;
  });
}

RankedTensorType getPartialType(Builder &b, const PartialShape &shape, Type elementType) {
  auto sizes = llvm::map_to_vector(shape, [&](const std::optional<Dim> &size) {
    return size ? size->getStaticSize() : ShapedType::kDynamic;
  });
  return RankedTensorType::get(sizes, getStorageType(elementType));
}

Tensor wrapPartial(Builder &b, Value value, Type elementType, const PartialShape &shape) {
  Shape sizes = b.wrap(value, elementType).shape;
  for (auto [size, known] : llvm::zip_equal(sizes, shape))
    size = known.value_or(size);
  return b.wrap(value, elementType, sizes);
}

Form Form::of(const Datum &datum, const TrialBlock &source) {
  Form form{.mayBeAbsent = !datum.isPresent.isTrue(), .mostPadding = datum.padding.getBounds().max};
  if (datum.tensor) {
    form.kind = Kind::Tensor;
    form.elementType = datum.tensor->elementType;
    form.example = source.approximateOutside(datum.tensor->shape);
  } else if (datum.map) {
    form.kind = Kind::Map;
    form.elementType = datum.map->values.elementType;
  } else if (const std::optional<Sequence> &sequence = datum.sequence) {
    const auto *list = std::get_if<Tensors>(&sequence->items);
    form.raggedAxis = findRaggedAxis(*sequence);
    form.isIrregular = tensorc::isIrregular(*sequence);
    form.outline = findOutline(*sequence);
    form.kind = list ? Kind::List : form.getPackingKind();
    form.elementType = sequence->elementType;
    form.listLength = list ? list->size() : 0;
    form.example = source.approximateOutside(getItemShape(*sequence));
  }
  return form;
}

FailureOr<Form> Form::merge(Builder &b, const Form &first, const Form &second) {
  bool firstLeads =
      std::pair(first.kind, first.listLength) >= std::pair(second.kind, second.listLength);
  Form form = firstLeads ? first : second;
  const Form &other = firstLeads ? second : first;
  form.mayBeAbsent |= other.mayBeAbsent;
  form.mostPadding = std::max(form.mostPadding, other.mostPadding);
  if (other.kind == Kind::Absent && form.kind != Kind::Map)
    return form;
  if (form.kind != other.kind && other.kind < Kind::List)
    return b.error("one value is a tensor on one path, and a sequence or a map on another");
  if (form.elementType != other.elementType)
    return b.error("one value is " + getTypeName(first.elementType) + " on one path, and " +
                   getTypeName(second.elementType) + " on another");
  form.outline = mergeOutlines(form.outline, other.outline);
  form.isIrregular |= other.isIrregular;
  if (form.kind < Kind::List || (form.kind == Kind::List && form.listLength == other.listLength))
    return form;
  form.raggedAxis = form.raggedAxis ? form.raggedAxis : other.raggedAxis;
  form.isIrregular |=
      form.outline->spareAxes > 0 || (other.raggedAxis && other.raggedAxis != form.raggedAxis);
  form.kind = form.getPackingKind();
  form.listLength = 0;
  return form;
}

bool Form::hasSameLayout(const Form &other) const {
  return kind == other.kind && mayBeAbsent == other.mayBeAbsent && listLength == other.listLength &&
         (kind != Kind::Packed || outline == other.outline);
}

FailureOr<Tensors> Form::flatten(Builder &b, const Datum &datum) const {
  Tensors tensors;
  Sequence sequence = datum.sequence.value_or(Sequence{elementType});
  if (kind == Kind::Tensor) {
    tensors.push_back(datum.tensor ? *datum.tensor : b.full(example, elementType, 0));
  } else if (kind == Kind::Map) {
    tensors = {datum.map->keys, datum.map->values};
  } else if (kind == Kind::List) {
    tensors = std::get<Tensors>(sequence.items);
    while (tensors.size() < listLength)
      tensors.push_back(b.full(example, elementType, 0));
  } else if (kind == Kind::Stacked) {
    FailureOr<Sequence::Stacked> stacked = toStacked(b, sequence, example);
    if (failed(stacked))
      return failure();
    tensors.push_back(stacked->rows);
  } else if (kind == Kind::Joined) {
    FailureOr<Sequence::Joined> joined = toJoined(b, sequence, *raggedAxis, example);
    if (failed(joined))
      return failure();
    tensors.append({joined->whole, joined->ends});
  } else if (kind == Kind::Packed) {
    Sequence::Packed packed = toPacked(b, sequence, *outline);
    tensors = {packed.elements, packed.ends, packed.shapes};
  }
  if (mostPadding > 0)
    tensors.push_back(b.fromScalars({}, b.getI64Type(), {datum.padding}));
  if (mayBeAbsent && kind != Kind::Absent)
    tensors.push_back(b.fromScalars({}, b.getI1Type(), {datum.isPresent}));
  for (Tensor &tensor : tensors)
    tensor = b.simplify(tensor);
  return tensors;
}

Datum Form::unflatten(Builder &b, ArrayRef<Tensor> &tensors) const {
  Datum datum;
  switch (kind) {
  case Kind::Absent:
    return datum;
  case Kind::Tensor:
    datum = tensors.consume_front();
    break;
  case Kind::Map:
    datum = Map{tensors.consume_front(), tensors.consume_front()};
    break;
  case Kind::List:
    datum = Sequence{elementType, Tensors(tensors.take_front(listLength))};
    tensors = tensors.drop_front(listLength);
    break;
  case Kind::Stacked:
    datum = Sequence{elementType, Sequence::Stacked{tensors.consume_front()}};
    break;
  case Kind::Joined:
    datum = Sequence{elementType, Sequence::Joined{tensors.consume_front(), *raggedAxis,
                                                   tensors.consume_front()}};
    break;
  case Kind::Packed:
    datum = Sequence{elementType, Sequence::Packed{tensors.consume_front(), tensors.consume_front(),
                                                   tensors.consume_front(), *outline}};
    break;
  }
  if (mostPadding > 0)
    datum.padding = min(max(b.toDim(b.getOnlyElement(tensors.consume_front())), 0), mostPadding);
  if (mayBeAbsent)
    datum.isPresent = b.toCondition(b.getOnlyElement(tensors.consume_front()));
  return datum;
}

} // namespace tensorc
