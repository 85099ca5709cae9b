#include "frontends/Builder/Model/Parts.h"

#include "frontends/Builder/Control/Packed.h"
#include "frontends/Builder/Indexing/Layout.h"

namespace tensorc {

std::vector<Port> getPartPorts(const Port &port) {
  auto getInteger = [&](unsigned bits) {
    return IntegerType::get(port.elementType.getContext(), bits);
  };
  std::vector<Port> parts;
  if (port.keyType) {
    Axis entries{.name = "len(" + port.name + ")"};
    parts = {{port.name, port.elementType, {entries}}, {port.name, port.keyType, {entries}}};
  } else if (port.isSequence) {
    parts = {{port.name, port.elementType, {Axis{}}},
             {port.name,
              getInteger(64),
              {{.name = "len(" + port.name + ")"}, {.size = std::ssize(port.axes)}}}};
  } else {
    parts = {{port.name, port.elementType, port.axes}};
  }
  if (port.isOptional)
    parts.push_back(
        {port.name, getInteger(8), {{.name = "has(" + port.name + ")", .max = 1}, {.size = 0}}});
  return parts;
}

static Sequence::Outline getOutline(const Port &port) {
  return {llvm::to_vector_of<int64_t>(llvm::map_range(port.axes, std::mem_fn(&Axis::size)))};
}

/// Takes the simplest form that the declared sizes allow.
static Sequence joinSequence(Builder &b, const Port &port, const Tensor &elements,
                             const Tensor &shapes) {
  Sequence::Outline outline = getOutline(port);
  if (llvm::all_of(outline.sizes, ShapedType::isStatic)) {
    Shape shape{shapes.shape[0]};
    llvm::append_range(shape, outline.sizes);
    return {port.elementType, Sequence::Stacked{reshape(b, elements, shape)}};
  }
  Sequence::Packed packed = packItems(b, elements, shapes, outline);
  if (llvm::all_of(llvm::drop_begin(outline.sizes), ShapedType::isStatic))
    return {port.elementType, unpackAlong(b, packed, 0)};
  return {port.elementType, packed};
}

Datum joinParts(Builder &b, const Port &port, ArrayRef<Tensor> &parts) {
  const Tensor &first = parts.consume_front();
  Datum datum = first;
  if (port.keyType)
    datum = Map{parts.consume_front(), first};
  else if (port.isSequence)
    datum = joinSequence(b, port, first, parts.consume_front());
  if (port.isOptional)
    datum.isPresent = eq(parts.consume_front().shape[0], 1);
  return datum;
}

FailureOr<Tensors> splitIntoParts(Builder &b, const Datum &output, Port &port) {
  Datum datum = output;
  if (!datum.tensor && !datum.sequence && !datum.map) {
    if (!port.elementType)
      return b.error("output '" + port.name + "' is an empty optional of no declared type");
    if (port.isSequence)
      datum.sequence = Sequence{port.elementType};
    else
      datum.tensor = b.empty({0}, port.elementType);
  }
  port = {.name = port.name, .isOptional = port.isOptional || !b.proves(datum.isPresent)};
  Tensors parts;
  Dim mark = 1;
  if (datum.map) {
    parts = {datum.map->values, datum.map->keys};
    port.isSequence = datum.map->values.getRank() == 2;
    port.keyType = datum.map->keys.elementType;
  } else if (datum.sequence) {
    Sequence::Outline outline = findOutline(*datum.sequence).value_or(Sequence::Outline());
    Sequence::Packed packed = toPacked(b, *datum.sequence, outline);
    parts = {packed.elements, packed.shapes};
    port.isSequence = true;
    port.spareAxes = outline.spareAxes;
    for (int64_t size : outline.sizes)
      port.axes.push_back({.size = size});
  } else {
    parts = {*datum.tensor};
    port.spareAxes = datum.padding.getBounds().max;
    mark = 1 + port.spareAxes - datum.padding;
  }
  port.elementType = parts.front().elementType;
  if (port.isOptional || (datum.tensor && port.spareAxes > 0))
    parts.push_back(b.empty({select(datum.isPresent, mark, 0), 0}, b.getI8Type()));
  return parts;
}

} // namespace tensorc
