// The inner loops of constant evaluation: one scalar op applied to a block of elements at a time.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace tensorc {

/// One element. A float of any type is held as a double, and an integer is sign-extended.
union Cell {
  int64_t integer;
  double real;
};
using CellSpan = std::span<Cell>;

struct CellType {
  enum Kind : uint8_t { Integer, Float, BFloat };
  Kind kind;
  unsigned bits;
};

/// An op, with where its operands and result are.
struct CellStep {
  using Function = void (*)(const CellStep &, size_t count);
  Function function;
  Cell *result;
  std::array<const Cell *, 3> operands;
  CellType operandType;
  CellType resultType;
  /// The number of a comparison's predicate.
  int64_t predicate;

  void run(size_t count) const;
};

/// The function for the op with this full name, or null. It gives what generated code gives, except
/// that elementary functions are correctly rounded. No operand makes it trap.
CellStep::Function findCellFunction(std::string_view name);

/// Cell `i` is element `offsets[i] + shift` of `data`, which may be unaligned.
void loadCells(CellSpan cells, CellType type, const char *data, const Cell *offsets, int64_t shift);
void storeCells(CellSpan cells, CellType type, char *data, const Cell *offsets);

/// Sets cell `i` to `start + i * step`.
void fillCells(CellSpan cells, int64_t start, int64_t step);

/// Copies `count` elements of `bytes` bytes. Strides count elements.
void copyStrided(char *to, int64_t toStride, const char *from, int64_t fromStride, int64_t count,
                 int64_t bytes);

} // namespace tensorc
