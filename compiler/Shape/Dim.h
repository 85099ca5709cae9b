// Symbolic integers in a canonical form, so that equal sizes compare equal.
//
// A Dim is a sum of products of atoms. An atom is a symbol, or an operation that polynomials
// cannot express: a division, a minimum, a comparison. Every operation simplifies as far as the
// bounds of its operands allow. No intermediate value is assumed to overflow 64 bits.
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/IR/Value.h"

#include <compare>
#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace tensorc {

/// An inclusive range.
struct Bounds {
  int64_t min = INT64_MIN;
  int64_t max = INT64_MAX;
  bool contains(int64_t value) const { return min <= value && value <= max; }
  /// The least range that holds both.
  Bounds hull(Bounds other) const { return {std::min(min, other.min), std::max(max, other.max)}; }
};

/// An integer that is known only at run time.
struct Symbol {
  std::string name;
  Bounds bounds = {0, INT64_MAX};
  /// The integer itself, or with `axis`, the tensor whose size it is.
  Value source;
  std::optional<int64_t> axis;
  /// An element of a tensor, as opposed to a size or a count.
  bool isData = false;
};

class Dim {
public:
  /// Equal, Less and All are Conditions that are used as numbers. Read them through that class.
  enum class Kind : uint8_t {
    Symbol,
    FloorDiv,
    Mod,
    Min,
    Max,
    Broadcast,
    Equal,
    Less,
    All,
    Select
  };
  struct Atom;
  using AtomRef = std::shared_ptr<const Atom>;
  struct Term {
    int64_t coefficient;
    std::vector<AtomRef> factors; ///< Sorted. Empty in the constant term.
  };

  Dim() = default;
  Dim(const Dim &) = default;
  Dim(Dim &&) = default;
  ~Dim() = default;
  /// Survives being moved onto itself, which inserting an empty range into a SmallVector does.
  Dim &operator=(Dim other) noexcept {
    terms.swap(other.terms);
    return *this;
  }
  template <std::integral T>
  Dim(T value) {
    if (value)
      terms.push_back({static_cast<int64_t>(value), {}});
  }
  explicit Dim(AtomRef atom) : terms{{1, {std::move(atom)}}} {}
  /// The sum of `terms`, which may be in any order.
  static Dim sum(std::vector<Term> terms);
  /// A new symbol, which differs from every other.
  static Dim symbol(Symbol symbol);
  /// An atom just as it is given. For the functions that simplify each kind of operation.
  static Dim operation(Kind kind, Bounds bounds, std::vector<Dim> operands);

  std::optional<int64_t> getConstant() const;
  bool isConstant() const { return getConstant().has_value(); }
  /// The constant, or `ShapedType::kDynamic`.
  int64_t getStaticSize() const;
  Bounds getBounds() const;
  /// From the highest degree down to the constant. Zero has none.
  ArrayRef<Term> getTerms() const { return terms; }
  int64_t getConstantTerm() const;
  /// Whether arithmetic on the coefficients is far from overflow. Models write INT64_MAX for "all".
  bool isModerate() const;
  /// The atom that this is, or null.
  const Atom *getAtom() const;
  const Atom *getAtom(Kind kind) const;
  /// Whether `test` holds for an atom at any depth.
  bool contains(function_ref<bool(const Atom &)> test) const;
  bool dependsOnData() const;

  /// Rebuilds the expression from the leaves up. `rule` sees each atom, with its operands already
  /// replaced, and returns what stands for it.
  Dim replace(function_ref<Dim(const Dim &)> rule) const;

  std::string str() const;

  /// Compares forms. Dims that differ may still have one value at run time; see `eq`.
  bool operator==(const Dim &other) const { return compare(other) == 0; }
  /// An arbitrary total order.
  std::strong_ordering compare(const Dim &other) const;
  struct Order {
    bool operator()(const Dim &a, const Dim &b) const { return a.compare(b) < 0; }
  };

private:
  std::vector<Term> terms;
};

struct Dim::Atom {
  Kind kind;
  Bounds bounds;
  std::vector<Dim> operands;
  std::shared_ptr<const Symbol> symbol;
  /// Symbols are numbered as they are made. Any other atom has the number of its newest symbol.
  uint64_t age = 0;
  /// Whether `bounds` rest on facts that hold only in some places. `replace` starts afresh from
  /// them.
  bool isNarrowed = false;
};

using Shape = SmallVector<Dim, 4>;

Dim operator+(const Dim &a, const Dim &b);
Dim operator-(const Dim &a, const Dim &b);
Dim operator-(const Dim &a);
Dim operator*(const Dim &a, const Dim &b);
Dim product(ArrayRef<Dim> dims);

/// The quotient, if `b` divides `a` as a polynomial.
std::optional<Dim> divideExactly(const Dim &a, const Dim &b);
/// The divisor must be positive. If it is not, the result is unspecified, but nothing traps.
Dim floorDiv(const Dim &a, const Dim &b);
Dim ceilDiv(const Dim &a, const Dim &b);
Dim mod(const Dim &a, const Dim &b);

Dim min(const Dim &a, const Dim &b);
Dim max(const Dim &a, const Dim &b);
/// `a == 1 ? b : a`, for sizes that are equal unless one of them is 1.
Dim broadcast(const Dim &a, const Dim &b);

/// Whether `a <= b` for every value of the symbols. False means that no proof was found.
bool provesLessEqual(const Dim &a, const Dim &b);
/// Whether the size `a` may be 1 while the size `b` is not, so that `a` must be repeated.
bool mayStretch(const Dim &a, const Dim &b);

/// Prints as `[batch, seq, 64]`.
std::string toString(ArrayRef<Dim> shape);
raw_ostream &operator<<(raw_ostream &os, const Dim &dim);

} // namespace tensorc
