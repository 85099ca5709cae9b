#include "frontends/Builder/Classical/Lookup.h"

#include "compiler/Support/Tables.h"

namespace tensorc {

Tensor createVector(Builder &b, ArrayRef<int64_t> values, Type type) {
  return b.constant(createTable(b.getI64Type(), values), type ? type : b.getI64Type());
}

Tensor createVector(Builder &b, ArrayRef<double> values, Type type) {
  return b.constant(createFloatTable(type, values), type);
}

int64_t toOrdinal(float x) {
  int64_t magnitude = llvm::bit_cast<int32_t>(std::abs(x));
  return x < 0 ? -magnitude : magnitude;
}

int64_t toOrdinal(double x) {
  auto magnitude = llvm::bit_cast<int64_t>(std::abs(x));
  return x < 0 ? -magnitude : magnitude;
}

Scalar toOrdinal(const Scalar &x) {
  unsigned width = x.getType().getIntOrFloatBitWidth();
  Scalar bits = x.bitcast(x.getBuilder().getIntegerType(width));
  Scalar magnitude = bits & llvm::maxIntN(width);
  return select(bits < 0, -magnitude, magnitude);
}

Scalar countBelow(const Tensor &table, const Scalar &start, const Scalar &count, int64_t most,
                  const Scalar &key) {
  Builder &b = key.getBuilder();
  Scalar length = b.scalar(count, b.getI32Type()), first = b.scalar(start, b.getI32Type());
  Scalar below = b.scalar(0, b.getI32Type());
  for (uint64_t step = llvm::bit_floor<uint64_t>(most); step > 0; step /= 2) {
    Scalar more = min(below + step, length);
    below = select(b.extract(table, {first + more - 1}) < key, more, below);
  }
  return below;
}

Dictionary::Dictionary(Builder &b, ArrayRef<int64_t> keys) {
  if (keys.empty())
    return;
  least = *llvm::min_element(keys);
  greatest = *llvm::max_element(keys);
  uint64_t span = static_cast<uint64_t>(greatest) - static_cast<uint64_t>(least);
  std::vector<int64_t> places;
  if (span < 1024 + 8 * keys.size()) {
    places.resize(span + 1, -1);
    for (int64_t position : llvm::reverse(llvm::seq(std::ssize(keys))))
      places[keys[position] - least] = position;
  } else {
    llvm::append_range(places, llvm::seq(std::ssize(keys)));
    auto getKey = [&](int64_t position) { return keys[position]; };
    std::ranges::sort(places, {}, [&](int64_t place) { return std::pair(keys[place], place); });
    sorted = createVector(b, llvm::map_to_vector(places, getKey));
  }
  positions = createVector(b, places);
}

Scalar Dictionary::find(const Scalar &key) const {
  Builder &b = key.getBuilder();
  if (greatest < least)
    return b.scalar(-1, b.getI64Type());
  Scalar wanted = key.to(b.getI64Type()), near = clamp(wanted, least, greatest);
  if (!sorted)
    return select(near == wanted, b.extract(positions, {near - least}), -1);
  int64_t count = sorted->shape[0].getStaticSize();
  Scalar place = countBelow(*sorted, 0, count, count, near);
  return select(b.extract(*sorted, {place}) == wanted, b.extract(positions, {place}), -1);
}

} // namespace tensorc
