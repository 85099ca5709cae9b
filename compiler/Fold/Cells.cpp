#include "compiler/Fold/Cells.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <map>

using namespace tensorc;

static uint64_t zeroExtend(int64_t value, unsigned bits) {
  return static_cast<uint64_t>(value) << (64 - bits) >> (64 - bits);
}

static int64_t signExtend(uint64_t value, unsigned bits) {
  return static_cast<int64_t>(value << (64 - bits)) >> (64 - bits);
}

/// Scaling by this gives an f16's exponent the bias of a double's.
static constexpr double halfScale = 0x1p1008;

static Cell decode(uint64_t bits, CellType type) {
  if (type.kind == CellType::Integer)
    return {.integer = type.bits == 1 ? -int64_t(bits != 0) : signExtend(bits, type.bits)};
  if (type.bits == 64)
    return {.real = std::bit_cast<double>(bits)};
  if (type.bits == 32 || type.kind == CellType::BFloat)
    return {.real = std::bit_cast<float>(static_cast<uint32_t>(bits << (32 - type.bits)))};
  uint64_t wide = (bits & 0x8000) << 48 | (bits & 0x7fff) << 42;
  bool isFinite = (bits & 0x7c00) != 0x7c00;
  return {.real = isFinite ? std::bit_cast<double>(wide) * halfScale
                           : std::bit_cast<double>(wide | uint64_t(0x7ff) << 52)};
}

/// `cell` must hold a value of `type`, unless that is f32.
static uint64_t encode(Cell cell, CellType type) {
  if (type.kind == CellType::Integer)
    return zeroExtend(cell.integer, type.bits);
  if (type.bits == 64)
    return std::bit_cast<uint64_t>(cell.real);
  if (type.bits == 32 || type.kind == CellType::BFloat)
    return std::bit_cast<uint32_t>(static_cast<float>(cell.real)) >> (32 - type.bits);
  auto wide = std::bit_cast<uint64_t>(cell.real / halfScale);
  return (wide >> 48 & 0x8000) | (wide >> 42 & 0x7fff);
}

/// Rounds to nearest even in a 16-bit float type.
static double roundToHalf(double x, int fractionBits, int maxExponent) {
  if (!std::isfinite(x))
    return x;
  int exponent = std::clamp(std::ilogb(x), 1 - maxExponent, maxExponent + 1);
  // The last bit of a sum with this has the weight of the result's last bit.
  double bias = std::ldexp(1.0, exponent - fractionBits + 52);
  double rounded = (std::abs(x) + bias) - bias;
  return std::copysign(rounded < std::ldexp(1.0, maxExponent + 1) ? rounded : INFINITY, x);
}

void CellStep::run(size_t count) const {
  function(*this, count);
  // A double holds the exact result, or one so close that rounding it again is harmless.
  CellType type = resultType;
  CellSpan cells(result, count);
  if (type.bits == 64)
    return;
  if (type.kind == CellType::Integer)
    for (Cell &cell : cells)
      cell.integer = signExtend(cell.integer, type.bits);
  else if (type.bits == 32)
    for (Cell &cell : cells)
      cell.real = static_cast<float>(cell.real);
  else
    for (Cell &cell : cells)
      cell.real = type.kind == CellType::Float ? roundToHalf(cell.real, 10, 15)
                                               : roundToHalf(cell.real, 7, 127);
}

/// As `--tensorc-expand-conversions` defines it.
static int64_t convertToInteger(double x, unsigned bits, bool isUnsigned) {
  if (isUnsigned && bits == 64 && x >= 0x1p63 && x < 0x1p64)
    return static_cast<int64_t>(static_cast<uint64_t>(x));
  double limit = bits + isUnsigned <= 32 ? 0x1p31 : 0x1p63;
  return static_cast<int64_t>(std::abs(x) < limit ? x : -limit);
}

template <typename Integer>
static double convertToFloat(Integer x, CellType type) {
  return type.bits == 32 ? static_cast<float>(x) : static_cast<double>(x);
}

/// Predicates are numbered as in the arith dialect.
static bool compareFloats(double a, double b, int64_t predicate) {
  bool isUnordered = std::isnan(a) || std::isnan(b);
  if (predicate == 0 || predicate >= 14)
    return predicate == 15 || (predicate == 14 && isUnordered);
  if (isUnordered)
    return predicate >= 8;
  return std::array{a == b, a > b, a >= b, a < b, a <= b, a != b, true}[(predicate - 1) % 7];
}

/// Sign extension keeps the unsigned order too.
static bool compareIntegers(int64_t a, int64_t b, int64_t predicate) {
  uint64_t x = a;
  uint64_t y = b;
  return std::array{
      a == b, a != b, a<b, a <= b, a> b, a >= b, x<y, x <= y, x> y, x >= y}[predicate];
}

static uint64_t divide(int64_t a, int64_t b) { return b == 0 ? 0 : b == -1 ? -uint64_t(a) : a / b; }
static int64_t modulo(int64_t a, int64_t b) { return b == 0 || b == -1 ? 0 : a % b; }

static uint64_t power(int64_t base, int64_t exponent) {
  if (exponent < 0 && base != 1 && base != -1)
    return 0;
  uint64_t result = 1;
  uint64_t square = base;
  for (uint64_t rest = exponent; rest != 0; rest >>= 1, square *= square)
    result *= rest & 1 ? square : 1;
  return result;
}

namespace {
/// The operands of a step in one cell, read as floats, signed integers or unsigned integers.
struct Operands {
  const CellStep &step;
  size_t cell;
  double f(size_t i) const { return step.operands[i][cell].real; }
  int64_t s(size_t i) const { return step.operands[i][cell].integer; }
  uint64_t u(size_t i) const { return zeroExtend(s(i), step.operandType.bits); }
};
} // namespace

/// Makes a loop of a formula.
template <typename Formula>
static CellStep::Function each(Formula) {
  return [](const CellStep &shared, size_t count) {
    const CellStep step = shared; // A copy cannot alias the result.
    for (size_t i = 0; i < count; ++i) {
      auto value = Formula()(Operands{step, i});
      if constexpr (std::is_floating_point_v<decltype(value)>)
        step.result[i].real = value;
      else
        step.result[i].integer = static_cast<int64_t>(value);
    }
  };
}

#define TENSORC_LANES(name, formula) {name, each([](Operands x) { return formula; })}
#define TENSORC_MATH(name) TENSORC_LANES("math." #name, std::name(x.f(0)))

CellStep::Function tensorc::findCellFunction(std::string_view name) {
  static const std::map<std::string_view, CellStep::Function> functions = {
      TENSORC_LANES("arith.addf", x.f(0) + x.f(1)),
      TENSORC_LANES("arith.subf", x.f(0) - x.f(1)),
      TENSORC_LANES("arith.mulf", x.f(0) * x.f(1)),
      TENSORC_LANES("arith.divf", x.f(0) / x.f(1)),
      TENSORC_LANES("arith.remf", std::fmod(x.f(0), x.f(1))),
      TENSORC_LANES("arith.negf", -x.f(0)),
      TENSORC_LANES("arith.maximumf", std::isnan(x.f(0)) || x.f(0) > x.f(1) ? x.f(0) : x.f(1)),
      TENSORC_LANES("arith.minimumf", std::isnan(x.f(0)) || x.f(0) < x.f(1) ? x.f(0) : x.f(1)),
      TENSORC_LANES("arith.maxnumf", std::fmax(x.f(0), x.f(1))),
      TENSORC_LANES("arith.minnumf", std::fmin(x.f(0), x.f(1))),
      TENSORC_LANES("arith.cmpf", compareFloats(x.f(0), x.f(1), x.step.predicate)),

      TENSORC_LANES("arith.addi", x.u(0) + x.u(1)),
      TENSORC_LANES("arith.subi", x.u(0) - x.u(1)),
      TENSORC_LANES("arith.muli", x.u(0) * x.u(1)),
      TENSORC_LANES("arith.divsi", divide(x.s(0), x.s(1))),
      TENSORC_LANES("arith.floordivsi", divide(x.s(0), x.s(1)) - (modulo(x.s(0), x.s(1)) != 0 &&
                                                                  (x.s(0) < 0) != (x.s(1) < 0))),
      TENSORC_LANES("arith.ceildivsi", divide(x.s(0), x.s(1)) + (modulo(x.s(0), x.s(1)) != 0 &&
                                                                 (x.s(0) < 0) == (x.s(1) < 0))),
      TENSORC_LANES("arith.remsi", modulo(x.s(0), x.s(1))),
      TENSORC_LANES("arith.divui", x.u(1) ? x.u(0) / x.u(1) : 0),
      TENSORC_LANES("arith.remui", x.u(1) ? x.u(0) % x.u(1) : 0),
      TENSORC_LANES("arith.maxsi", std::max(x.s(0), x.s(1))),
      TENSORC_LANES("arith.minsi", std::min(x.s(0), x.s(1))),
      TENSORC_LANES("arith.maxui", std::max(x.u(0), x.u(1))),
      TENSORC_LANES("arith.minui", std::min(x.u(0), x.u(1))),
      TENSORC_LANES("arith.andi", x.s(0) & x.s(1)),
      TENSORC_LANES("arith.ori", x.s(0) | x.s(1)),
      TENSORC_LANES("arith.xori", x.s(0) ^ x.s(1)),
      TENSORC_LANES("arith.shli", x.u(0) << (x.u(1) & 63)),
      TENSORC_LANES("arith.shrui", x.u(0) >> (x.u(1) & 63)),
      TENSORC_LANES("arith.shrsi", x.s(0) >> (x.u(1) & 63)),
      TENSORC_LANES("arith.cmpi", compareIntegers(x.s(0), x.s(1), x.step.predicate)),
      TENSORC_LANES("arith.select", x.s(0) ? x.s(1) : x.s(2)),

      TENSORC_LANES("arith.extf", x.f(0)),
      TENSORC_LANES("arith.truncf", x.f(0)),
      TENSORC_LANES("arith.extsi", x.s(0)),
      TENSORC_LANES("arith.extui", x.u(0)),
      TENSORC_LANES("arith.trunci", x.s(0)),
      TENSORC_LANES("arith.index_cast", x.s(0)),
      TENSORC_LANES("arith.index_castui", x.u(0)),
      TENSORC_LANES("arith.sitofp", convertToFloat(x.s(0), x.step.resultType)),
      TENSORC_LANES("arith.uitofp", convertToFloat(x.u(0), x.step.resultType)),
      TENSORC_LANES("arith.fptosi", convertToInteger(x.f(0), x.step.resultType.bits, false)),
      TENSORC_LANES("arith.fptoui", convertToInteger(x.f(0), x.step.resultType.bits, true)),
      TENSORC_LANES("arith.bitcast",
                    decode(encode({x.s(0)}, x.step.operandType), x.step.resultType).integer),

      TENSORC_LANES("math.absf", std::abs(x.f(0))),
      TENSORC_LANES("math.absi", x.s(0) < 0 ? -x.u(0) : x.u(0)),
      TENSORC_LANES("math.atan2", std::atan2(x.f(0), x.f(1))),
      TENSORC_LANES("math.copysign", std::copysign(x.f(0), x.f(1))),
      TENSORC_LANES("math.ctlz", std::countl_zero(x.u(0)) - (64 - x.step.operandType.bits)),
      TENSORC_LANES("math.fma", std::fma(x.f(0), x.f(1), x.f(2))),
      TENSORC_LANES("math.fpowi", std::pow(x.f(0), x.s(1))),
      TENSORC_LANES("math.ipowi", power(x.s(0), x.s(1))),
      TENSORC_LANES("math.powf", std::pow(x.f(0), x.f(1))),
      TENSORC_LANES("math.roundeven", std::nearbyint(x.f(0))),
      TENSORC_LANES("math.rsqrt", 1 / std::sqrt(x.f(0))),
      // clang-format off
      TENSORC_MATH(acos),  TENSORC_MATH(acosh), TENSORC_MATH(asin),  TENSORC_MATH(asinh),
      TENSORC_MATH(atan),  TENSORC_MATH(atanh), TENSORC_MATH(cbrt),  TENSORC_MATH(ceil),
      TENSORC_MATH(cos),   TENSORC_MATH(cosh),  TENSORC_MATH(erf),   TENSORC_MATH(erfc),
      TENSORC_MATH(exp),   TENSORC_MATH(exp2),  TENSORC_MATH(expm1), TENSORC_MATH(floor),
      TENSORC_MATH(isinf), TENSORC_MATH(isnan), TENSORC_MATH(isfinite),
      TENSORC_MATH(log),   TENSORC_MATH(log10), TENSORC_MATH(log1p), TENSORC_MATH(log2),
      TENSORC_MATH(round), TENSORC_MATH(sin),   TENSORC_MATH(sinh),  TENSORC_MATH(sqrt),
      TENSORC_MATH(tan),   TENSORC_MATH(tanh),  TENSORC_MATH(trunc),
      // clang-format on
  };
  auto found = functions.find(name);
  return found == functions.end() ? nullptr : found->second;
}

/// Calls `action` with an unsigned integer of this many bytes.
template <typename Action>
static void withWord(int64_t bytes, Action action) {
  switch (bytes) {
  case 1:
    return action(uint8_t());
  case 2:
    return action(uint16_t());
  case 4:
    return action(uint32_t());
  default:
    return action(uint64_t());
  }
}

void tensorc::loadCells(CellSpan cells, CellType type, const char *data, const Cell *offsets,
                        int64_t shift) {
  withWord((type.bits + 7) / 8, [=](auto word) {
    for (size_t i = 0; i < cells.size(); ++i) {
      std::memcpy(&word, data + (offsets[i].integer + shift) * sizeof word, sizeof word);
      cells[i] = decode(word, type);
    }
  });
}

void tensorc::storeCells(CellSpan cells, CellType type, char *data, const Cell *offsets) {
  withWord((type.bits + 7) / 8, [=](auto word) {
    for (size_t i = 0; i < cells.size(); ++i) {
      word = static_cast<decltype(word)>(encode(cells[i], type));
      std::memcpy(data + offsets[i].integer * sizeof word, &word, sizeof word);
    }
  });
}

void tensorc::fillCells(CellSpan cells, int64_t start, int64_t step) {
  for (Cell &cell : cells) {
    cell.integer = start;
    start += step;
  }
}

void tensorc::copyStrided(char *to, int64_t toStride, const char *from, int64_t fromStride,
                          int64_t count, int64_t bytes) {
  withWord(bytes, [=](auto word) {
    constexpr int64_t size = sizeof word;
    for (int64_t i = 0; i < count; ++i)
      std::memcpy(to + i * toStride * size, from + i * fromStride * size, size);
  });
}
