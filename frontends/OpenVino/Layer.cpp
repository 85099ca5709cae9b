#include "frontends/OpenVino/Layer.h"

#include "frontends/Builder/Core/Generic.h"
#include "frontends/OpenVino/Spelling.h"

namespace tensorc::openvino {

void Attributes::reportMalformed(const char *name, const Twine &wanted) const {
  (void)b.error("attribute '" + Twine(name) + "' is '" + xml.attribute(name).value() + "', not " +
                wanted);
}

StringRef Attributes::string(const char *name, std::optional<StringRef> fallback) const {
  if (has(name))
    return StringRef(xml.attribute(name).value()).trim();
  if (!fallback)
    (void)b.error("attribute '" + Twine(name) + "' is missing");
  return fallback.value_or("");
}

int64_t Attributes::integer(const char *name, std::optional<int64_t> fallback) const {
  int64_t value = fallback.value_or(0);
  if ((has(name) || !fallback) && string(name).getAsInteger(10, value))
    reportMalformed(name, "an integer");
  return value;
}

double Attributes::real(const char *name, std::optional<double> fallback) const {
  double value = fallback.value_or(0);
  if ((has(name) || !fallback) && string(name).getAsDouble(value))
    reportMalformed(name, "a number");
  return value;
}

bool Attributes::flag(const char *name, bool fallback) const {
  if (!has(name))
    return fallback;
  return choice<bool>(name, {{"false", false}, {"true", true}, {"0", false}, {"1", true}});
}

SmallVector<int64_t> Attributes::integers(const char *name) const {
  SmallVector<int64_t> values;
  SmallVector<StringRef> items = splitList(string(name, ""));
  if (failed(b.checkLength(std::ssize(items), limits::listLength, "'" + Twine(name) + "'")))
    return values;
  for (StringRef item : items)
    if (item.getAsInteger(10, values.emplace_back()))
      reportMalformed(name, "a list of integers");
  return values;
}

FailureOr<Type> Attributes::type(const char *name, std::optional<StringRef> fallback) const {
  return parseElementType(b, string(name, fallback));
}

FailureOr<int64_t> Attributes::axis(const char *name, std::optional<int64_t> fallback,
                                    int64_t rank) const {
  return b.normalizeAxis(integer(name, fallback), rank);
}

size_t Attributes::choose(const char *name, ArrayRef<StringRef> choices) const {
  StringRef text = string(name, choices.front());
  for (auto [index, choice] : llvm::enumerate(choices))
    if (text.equals_insensitive(choice))
      return index;
  reportMalformed(name, "one of the supported values: " + llvm::join(choices, ", "));
  return 0;
}

std::optional<Tensor> Layer::optionalInput(size_t index) const {
  return hasInput(index) ? std::optional(input(index)) : std::nullopt;
}

FailureOr<Shape> Layer::dims(size_t index, int64_t limit) const {
  if (!hasInput(index))
    return Shape();
  return b.getDims(convert(b, input(index), b.getI64Type()), "input " + Twine(index), limit);
}

FailureOr<Shape> Layer::sizes(size_t index) const {
  if (!hasInput(index))
    return Shape();
  return b.getSizes(convert(b, input(index), b.getI64Type()), "input " + Twine(index));
}

FailureOr<SmallVector<int64_t>> Layer::axes(size_t index, int64_t rank) const {
  SmallVector<int64_t> axes;
  if (!hasInput(index))
    return axes;
  FailureOr<SmallVector<int64_t>> given = b.getIntegers(convert(b, input(index), b.getI64Type()),
                                                        "input " + Twine(index) + " (the axes)");
  if (failed(given))
    return failure();
  for (int64_t axis : *given) {
    FailureOr<int64_t> normal = b.normalizeAxis(axis, rank);
    if (failed(normal))
      return failure();
    if (llvm::is_contained(axes, *normal))
      return b.error("axis " + Twine(*normal) + " is named twice");
    axes.push_back(*normal);
  }
  return axes;
}

FailureOr<int64_t> Layer::onlyAxis(size_t index, int64_t rank) const {
  FailureOr<SmallVector<int64_t>> all = axes(index, rank);
  if (failed(all) || all->size() != 1)
    return b.error("input " + Twine(index) + " must name one axis");
  return all->front();
}

} // namespace tensorc::openvino
