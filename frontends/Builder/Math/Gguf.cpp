// A format is a formula for element `i` of a block, over the block's bytes.
#include "frontends/Builder/Math/Gguf.h"

#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Core/Magnitude.h"
#include "frontends/Builder/Indexing/Layout.h"

namespace tensorc {
namespace {

/// Reads one block. Offsets are in bytes, and integers come as `i32`.
struct Block {
  Scalar byte(const Scalar &offset) const {
    return b.extract(blocks, {row, b.index(offset)}).to(b.getI32Type());
  }
  Scalar signedByte(const Scalar &offset) const { return (byte(offset) ^ 128) - 128; }
  Scalar word(int64_t offset) const { return byte(offset) | (byte(offset + 1) << 8); }
  Scalar half(int64_t offset) const {
    return word(offset).to(b.getI16Type()).bitcast(b.getF16Type()).widen();
  }
  Scalar single(int64_t offset) const {
    return (word(offset) | (word(offset + 2) << 16)).bitcast(b.getF32Type());
  }
  /// Field `i` of those of `bits` bits from `offset` on. In each run of `run` bytes, the fields
  /// take the lowest bits of every byte first, and then the next.
  Scalar field(int64_t offset, int64_t bits, int64_t run, const Scalar &i) const {
    int64_t perByte = 8 / bits;
    Scalar packed = byte(offset + i / (run * perByte) * run + i % run);
    return (packed >> (i / run % perByte * bits)) & ((1 << bits) - 1);
  }

  Builder &b;
  const Tensor &blocks;
  Scalar row;
};

struct Format {
  StringRef name;
  int64_t elements;
  int64_t bytes;
  Scalar (*decode)(const Block &, const Scalar &i);
};

} // namespace

/// The entry of a table that `code` picks.
static Scalar lookUp(ArrayRef<int> table, const Scalar &code) {
  Scalar entry = code.getBuilder().scalar(0, code.getType());
  for (auto [index, value] : llvm::enumerate(table))
    entry = select(code == index, value, entry);
  return entry;
}

static Scalar getUnevenLevel(const Scalar &code) {
  return lookUp({-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113}, code);
}

/// Twice the value of a 4-bit float.
static Scalar getDoubledFloat(const Scalar &code) {
  return lookUp({0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12}, code);
}

static Scalar decodeQ2K(const Block &x, const Scalar &i) {
  Scalar factors = x.byte(i / 16);
  return x.half(80) * (factors & 15) * x.field(16, 2, 32, i) - x.half(82) * (factors >> 4);
}

static Scalar decodeQ3K(const Block &x, const Scalar &i) {
  Scalar scale = x.field(96, 4, 8, i / 16) + x.field(104, 2, 4, i / 16) * 16 - 32;
  return x.half(108) * scale * (x.field(32, 2, 32, i) + x.field(0, 1, 32, i) * 4 - 4);
}

/// In `q4_k` and `q5_k`, each 32 elements have a scale and a minimum of 6 bits. Those of the second
/// half of a block take their top bits from the bytes of the first half's.
static Scalar applySixBitFactors(const Block &x, const Scalar &i, const Scalar &code) {
  auto readFactor = [&](int64_t which) {
    Scalar shared = x.byte(4 + 4 * which + i / 32 % 4);
    Scalar low = (x.byte(12 + i / 32 % 4) >> (4 * which)) & 15;
    return select(i < 128, shared & 63, low + (shared >> 6) * 16);
  };
  return x.half(0) * readFactor(0) * code - x.half(2) * readFactor(1);
}

static Scalar decodeQ6K(const Block &x, const Scalar &i) {
  Scalar code = x.field(0, 4, 64, i) + x.field(128, 2, 32, i) * 16 - 32;
  return x.half(208) * x.signedByte(192 + i / 16) * code;
}

static Scalar decodeIq4Xs(const Block &x, const Scalar &i) {
  Scalar scale = x.field(4, 4, 1, i / 32) + x.field(2, 2, 1, i / 32) * 16 - 32;
  return x.half(0) * scale * getUnevenLevel(x.field(8, 4, 16, i));
}

/// A byte is a fraction whose digits in base 3 are the codes. The runs have 32, 16 and 4 bytes.
static Scalar decodeTq1(const Block &x, const Scalar &i) {
  Scalar offset = select(i < 160, i % 32, select(i < 240, 32 + i % 16, 48 + i % 4));
  Scalar digit = select(i < 160, i / 32, select(i < 240, i / 16 - 10, i / 4 - 60));
  Scalar fraction = (x.byte(offset) * lookUp({1, 3, 9, 27, 81}, digit)) & 255;
  return x.half(52) * ((fraction * 3 >> 8) - 1);
}

static Scalar decodeMxfp4(const Block &x, const Scalar &i) {
  // The scale is 2^(exponent - 128), which for the two least exponents is subnormal.
  Scalar exponent = x.byte(0);
  Scalar bits = select(exponent < 2, (exponent + 1) << 21, (exponent - 1) << 23);
  return bits.bitcast(x.b.getF32Type()) * getDoubledFloat(x.field(1, 4, 16, i));
}

static Scalar decodeNvfp4(const Block &x, const Scalar &i) {
  // The scale is an 8-bit float without its sign, in which NaN stands for 0.
  Scalar bits = x.byte(i / 16);
  Scalar exponent = (bits >> 3) & 15;
  Scalar units = select(exponent == 0, (bits & 7) * 2, ((bits & 7) + 8) << exponent);
  Scalar scale = select(bits == 127, 0, units).to(x.b.getF32Type()) * 0x1p-11;
  return scale * getDoubledFloat(x.field(4, 4, 8, i));
}

static ArrayRef<Format> getFormats() {
  using X = const Block &;
  using I = const Scalar &;
  // clang-format off
  static const std::array formats = std::to_array<Format>({
    {"q1_0", 128, 18, [](X x, I i) { return x.half(0) * (x.field(2, 1, 1, i) * 2 - 1); }},
    {"q2_0", 64, 18, [](X x, I i) { return x.half(0) * (x.field(2, 2, 1, i) - 1); }},
    {"q4_0", 32, 18, [](X x, I i) { return x.half(0) * (x.field(2, 4, 16, i) - 8); }},
    {"q4_1", 32, 20, [](X x, I i) { return x.half(0) * x.field(4, 4, 16, i) + x.half(2); }},
    {"q5_0", 32, 22, [](X x, I i) {
      return x.half(0) * (x.field(6, 4, 16, i) + x.field(2, 1, 1, i) * 16 - 16); }},
    {"q5_1", 32, 24, [](X x, I i) {
      return x.half(0) * (x.field(8, 4, 16, i) + x.field(4, 1, 1, i) * 16) + x.half(2); }},
    {"q8_0", 32, 34, [](X x, I i) { return x.half(0) * x.signedByte(2 + i); }},
    {"q8_1", 32, 36, [](X x, I i) { return x.half(0) * x.signedByte(4 + i); }},
    {"q2_k", 256, 84, decodeQ2K},
    {"q3_k", 256, 110, decodeQ3K},
    {"q4_k", 256, 144, [](X x, I i) { return applySixBitFactors(x, i, x.field(16, 4, 32, i)); }},
    {"q5_k", 256, 176, [](X x, I i) {
      return applySixBitFactors(x, i, x.field(48, 4, 32, i) + x.field(16, 1, 32, i) * 16); }},
    {"q6_k", 256, 210, decodeQ6K},
    {"q8_k", 256, 292, [](X x, I i) { return x.single(0) * x.signedByte(4 + i); }},
    {"iq4_nl", 32, 18, [](X x, I i) { return x.half(0) * getUnevenLevel(x.field(2, 4, 16, i)); }},
    {"iq4_xs", 256, 136, decodeIq4Xs},
    {"tq1_0", 256, 54, decodeTq1},
    {"tq2_0", 256, 66, [](X x, I i) { return x.half(64) * (x.field(0, 2, 32, i) - 1); }},
    {"mxfp4", 32, 17, decodeMxfp4},
    {"nvfp4", 64, 36, decodeNvfp4},
  });
  // clang-format on
  return formats;
}

FailureOr<Tensor> dequantizeGguf(Builder &b, const Tensor &bytes, StringRef name,
                                 ArrayRef<Dim> shape) {
  const Format *format =
      llvm::find_if(getFormats(), [&](const Format &known) { return known.name == name; });
  if (format == getFormats().end())
    return b.error("the GGUF format '" + name + "' is not supported");
  if (bytes.getRank() != 1 || shape.empty())
    return b.error("needs a vector of bytes, and a shape that is not a scalar's");
  for (const Dim &size : shape)
    b.require(le(0, size), "a size is {0}, but must not be negative", {size});
  checkMagnitude(b, shape, "the shape");
  b.require(eq(mod(shape.back(), format->elements), 0),
            "rows of {0} elements do not divide into blocks of {1}",
            {shape.back(), format->elements});
  if (b.hasFailed())
    return failure();
  Dim count = floorDiv(product(shape), format->elements);
  b.requireEqual(bytes.shape[0], count * format->bytes, "the given and needed numbers of bytes");
  if (b.hasFailed())
    return failure();

  Tensor blocks = reshape(b, bytes, {count, format->bytes});
  Tensor decoded = generate(b, {count, format->elements}, b.getF32Type(), [&](auto at) {
    return format->decode({b, blocks, at[0]}, at[1].to(b.getI32Type()));
  });
  return reshape(b, decoded, shape);
}

} // namespace tensorc
