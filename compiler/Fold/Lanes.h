// The inner loops of constant evaluation: one scalar op applied to a block of elements at a time.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace tensorc {

/// One element. A float of any type is held as a double, and an integer is sign-extended.
union Lane {
  int64_t integer;
  double real;
};
using LaneSpan = std::span<Lane>;

struct LaneType {
  enum Kind : uint8_t { Integer, Float, BFloat };
  Kind kind;
  unsigned bits;
};

/// An op, with where its operands and result are.
struct LaneStep {
  using Function = void (*)(const LaneStep &, size_t count);
  Function function;
  Lane *result;
  std::array<const Lane *, 3> operands;
  LaneType operandType;
  LaneType resultType;
  /// The number of a comparison's predicate.
  int64_t predicate;

  void run(size_t count) const;
};

/// The function for the op with this full name, or null. It gives what generated code gives, except
/// that elementary functions are correctly rounded. No operand makes it trap.
LaneStep::Function findLaneFunction(std::string_view name);

/// Lane `i` is element `offsets[i] + shift` of `data`, which may be unaligned.
void loadLanes(LaneSpan lanes, LaneType type, const char *data, const Lane *offsets, int64_t shift);
void storeLanes(LaneSpan lanes, LaneType type, char *data, const Lane *offsets);

/// Sets lane `i` to `start + i * step`.
void fillLanes(LaneSpan lanes, int64_t start, int64_t step);

/// Copies `count` elements of `bytes` bytes. Strides count elements.
void copyStrided(char *to, int64_t toStride, const char *from, int64_t fromStride, int64_t count,
                 int64_t bytes);

} // namespace tensorc
