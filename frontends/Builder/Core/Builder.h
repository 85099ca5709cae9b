// The core of what both front ends build a model's function with. The families of ops are free
// functions over it, in the headers beside this one.
//
// Errors: a fault that leaves nothing to build on, such as a wrong rank, returns `error(...)`. A
// fault in sizes goes through `require`, which records it and lets building go on, so that most ops
// return a plain Tensor. Only the first error is reported, and a front end tests `hasFailed` after
// each of its nodes.
#pragma once

#include "compiler/Shape/DimFacts.h"
#include "compiler/Shape/DimValues.h"
#include "compiler/Support/Limits.h"
#include "frontends/Builder/Core/Scalar.h"
#include "frontends/Builder/Core/Tensor.h"
#include "llvm/ADT/MapVector.h"

namespace tensorc {

class Builder : public OpBuilder {
  /// What holds at the insertion point.
  struct Knowledge {
    DimFacts facts;
    /// The symbol of a scalar, or of a tensor's element at a row-major position.
    DenseMap<std::pair<Value, int64_t>, Dim> symbols;
    DenseMap<Value, Tensor> reshapeSources;
  };

public:
  /// Appends to `entry`, the body of the model's function.
  explicit Builder(Block &entry);

  /// Sets the location of new ops, and the words that messages start with, as in "node 'a' (Add)".
  void setOrigin(Location location, std::string description);
  Location getLoc() const { return loc; }
  const std::string &getOrigin() const { return origin; }

  template <typename Op, typename... Args>
  Op emit(Args &&...args) {
    return Op::create(*this, loc, std::forward<Args>(args)...);
  }
  /// Emits or folds an op whose result has the type of its operands: `apply<math::TanOp>(x)`.
  template <typename Op, typename... Rest>
  Scalar apply(const Scalar &x, const Rest &...rest) {
    Type type = getComputeType(x.getType());
    std::array operands{x.to(type).getValue(), scalar(rest, type).getValue()...};
    auto fold = [&](auto... values) { return createOrFold<Op>(loc, values...); };
    return {*this, std::apply(fold, operands), type};
  }

  // Errors and checks.

  /// Records the error, and returns failure.
  LogicalResult error(const Twine &message);
  bool hasFailed() const { return firstError.has_value(); }
  struct Error {
    Location loc;
    std::string origin;
    std::string message;
    /// Set by `decide`.
    std::optional<Condition> undecided;
  };
  /// Returns the recorded error and forgets it.
  Error takeError();
  /// Counts a negative axis from the end. An axis out of range is an error.
  FailureOr<int64_t> normalizeAxis(int64_t axis, int64_t rank);

  /// Makes sure of `condition`: now if it is decided, else by a check at run time. From then on it
  /// is a fact. In `message`, `{N}` stands for `values[N]`.
  void require(const Condition &condition, const Twine &message, ArrayRef<Dim> values = {});
  /// Returns the common size. The message is "`what` differ: a and b".
  Dim requireEqual(const Dim &a, const Dim &b, const Twine &what);
  /// Checks a bool that comes from data. `values` are integers.
  void check(const Scalar &condition, const Twine &message, ArrayRef<Scalar> values = {});

  /// Whether a condition holds, for an op whose ranks depend on it. If that is not known and the
  /// front end can fork, this fails with an error that is `undecided`, and the op is built again
  /// for each outcome. Otherwise the condition is required, with `message`.
  FailureOr<bool> decide(const Condition &condition, const Twine &message);
  bool canFork = false;

  // Limits.

  /// Sets how much `countImport` allows.
  void setNodeCount(int64_t count) { importsLeft = limits::getNodeImports(count); }
  /// A front end calls this each time that it starts on a node.
  LogicalResult countImport();
  /// It calls this on each result of a node, which must be within the limits on rank and size.
  /// Sizes whose expressions have grown too long become symbols.
  LogicalResult admit(Tensor &tensor);
  /// Fails if a list of `length` entries is longer than `limit`.
  LogicalResult checkLength(int64_t length, int64_t limit, const Twine &what);

  // Dims.

  /// Applies the facts.
  Dim simplify(const Dim &dim) const { return known.facts.simplify(dim); }
  Condition simplify(const Condition &condition) const { return known.facts.simplify(condition); }
  Tensor simplify(const Tensor &tensor);
  const DimFacts &getFacts() const { return known.facts; }
  bool proves(const Condition &condition) const { return simplify(condition).isTrue(); }
  /// Takes `condition` as a fact without a check, until the current Scope ends.
  void assume(const Condition &condition) { known.facts.assume(condition); }

  /// An `index` value, which may be used anywhere.
  Value getValue(const Dim &dim) { return values.get(dim); }
  Value getValue(const Condition &condition) { return values.get(condition); }
  SmallVector<OpFoldResult> getMixed(ArrayRef<Dim> dims);
  DimValues &getDimValues() { return values; }
  /// A symbol for a size that is computed at run time, as an `index` or a signed integer.
  Dim createSize(Value size, Bounds bounds = {0, INT64_MAX});
  /// A symbol for a size that comes from data or is unwieldy, which keeps its long expression out
  /// of later ones.
  Dim abbreviate(const Dim &size);
  /// Whether the expression is so long that building on it could take exponential time.
  static bool isUnwieldy(const Dim &dim);
  /// The Dim of an integer or a bool. If it has none, this is a symbol for its value.
  Dim toDim(const Scalar &scalar);
  /// The condition that a scalar is not 0.
  Condition toCondition(const Scalar &scalar) { return ne(toDim(scalar.to(getI1Type())), 0); }

  /// If set, it is told of each two sizes that differ in form and are about to be broadcast.
  std::function<void(const Dim &, const Dim &)> onBroadcast;

  // Strings.

  /// The id of a constant. They count up from 0, which is the empty string.
  int64_t intern(StringRef text);
  /// The constants by id, or null if nothing has been interned.
  ArrayAttr getInterned();

  // Scalars.

  /// Gives a literal a type, or converts a typed scalar to it.
  Scalar scalar(const Scalar &value, Type type) { return {*this, value, type}; }
  Scalar index(const Scalar &value) { return scalar(value, getIndexType()); }
  /// Reads an element, in a body or outside one. The integer `indices` must be in range.
  Scalar extract(const Tensor &tensor, ArrayRef<Scalar> indices);
  /// The element of a tensor that must have just one.
  Scalar getOnlyElement(const Tensor &tensor);

  // Tensors.

  RankedTensorType getTensorType(ArrayRef<Dim> shape, Type elementType);
  /// Gives a tensor value a type that differs in which sizes are static.
  Value castShape(Value value, Type type);
  /// Describes `value`, whose sizes are known to be `shape`. Casts it if its type says otherwise.
  Tensor wrap(Value value, Type elementType, ArrayRef<Dim> shape);
  /// Describes `value`, with a new symbol for each dynamic size.
  Tensor wrap(Value value, Type elementType);
  /// A tensor whose elements are unspecified.
  Tensor empty(ArrayRef<Dim> shape, Type elementType);
  Tensor full(ArrayRef<Dim> shape, Type elementType, const Scalar &value);
  /// `attribute` has the storage type of `elementType`.
  Tensor constant(TypedAttr attribute, Type elementType);
  /// A tensor of a static shape from its elements, in row-major order.
  Tensor fromScalars(ArrayRef<Dim> shape, Type elementType, ArrayRef<Scalar> elements);
  /// A vector of `i64`.
  Tensor fromDims(ArrayRef<Dim> elements);
  /// The same for sizes of tensors, which are taken not to be negative whatever their form.
  Tensor getShapeTensor(ArrayRef<Dim> sizes);

  /// Whether tensors of this shape are worth following element by element.
  static bool isSmall(ArrayRef<Dim> shape);
  /// Whether the tensor is small, and its elements are scalars that are at hand.
  static bool isKnown(const Tensor &tensor);
  /// The elements of a tensor, whose shape must be static, in row-major order. They are constants
  /// where they can be, and are read at run time otherwise. `what` names the tensor in errors.
  /// There may be at most `limit`.
  FailureOr<Scalars> getScalars(const Tensor &tensor, const Twine &what,
                                int64_t limit = limits::listLength);
  FailureOr<Shape> getDims(const Tensor &tensor, const Twine &what,
                           int64_t limit = limits::listLength);
  /// The same, where the elements must not be negative.
  FailureOr<Shape> getSizes(const Tensor &tensor, const Twine &what);
  /// The same, where the elements must be known at compile time.
  FailureOr<SmallVector<int64_t>> getIntegers(const Tensor &tensor, const Twine &what);

  /// Remembers what a tensor is a reshape of, so that a chain of reshapes becomes one.
  void setReshapeSource(const Tensor &result, const Tensor &source);
  Tensor getReshapeSource(const Tensor &tensor);

  // Regions.

  /// While it lives, ops go to the end of `block`, which must be attached to the function. Facts
  /// that are learnt there end with it.
  class Scope {
  public:
    Scope(Builder &b, Block *block);
    ~Scope();
    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;

  private:
    Builder &b;
    InsertionGuard guard;
    Knowledge outer;
  };
  /// Erases an op with regions that was built on trial.
  void discard(Operation *op);

private:
  Dim replaceBySymbol(const Dim &size);
  /// On the way to a node's result, a tensor may have any rank.
  LogicalResult checkSize(const Tensor &tensor, int64_t rankLimit = INT64_MAX);

  Location loc;
  std::string origin;
  std::optional<Error> firstError;
  DimValues values;
  Knowledge known;
  int64_t importsLeft = 0;
  llvm::MapVector<Attribute, int64_t> stringIds;
};

} // namespace tensorc
