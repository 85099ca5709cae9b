// What branches and loops share: regions built on trial, and the passing of values across them.
#pragma once

#include "frontends/Builder/Control/Datum.h"
#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

/// A block that is built before the op that will own it, whose types it decides. It is attached to
/// the function meanwhile, and is erased unless it is moved.
class TrialBlock {
public:
  explicit TrialBlock(Builder &b);
  ~TrialBlock();
  TrialBlock(const TrialBlock &) = delete;
  TrialBlock &operator=(const TrialBlock &) = delete;

  Block *getBlock() const { return &holder->getRegion(0).front(); }
  void moveTo(Region &region) { region.takeBody(holder->getRegion(0)); }

  /// Whether `dim` has a meaning outside the block.
  bool isVisibleOutside(const Dim &dim) const;
  /// `shape`, with 0 for each size that is not visible outside, and no size negative.
  Shape approximateOutside(ArrayRef<Dim> shape) const;

private:
  Builder &b;
  Operation *holder;
};

/// A size for each axis, or none where only a new symbol can stand for it.
using PartialShape = SmallVector<std::optional<Dim>, 4>;

RankedTensorType getPartialType(Builder &b, const PartialShape &shape, Type elementType);
Tensor wrapPartial(Builder &b, Value value, Type elementType, const PartialShape &shape);

/// How a Datum is spelt as a list of tensors.
struct Form {
  enum class Kind : uint8_t { Absent, Tensor, Map, List, Stacked, Joined, Packed };

  /// `source` is the block that `datum` comes from.
  static Form of(const Datum &datum, const TrialBlock &source);
  /// The form that can hold both.
  static FailureOr<Form> merge(Builder &b, const Form &first, const Form &second);

  FailureOr<Tensors> flatten(Builder &b, const Datum &datum) const;
  /// Takes its tensors from the front of `tensors`.
  Datum unflatten(Builder &b, ArrayRef<Tensor> &tensors) const;

  bool hasSameLayout(const Form &other) const;
  /// The first kind that holds the items without a list.
  Kind getPackingKind() const {
    return isIrregular ? Kind::Packed : raggedAxis ? Kind::Joined : Kind::Stacked;
  }

  Kind kind = Kind::Absent;
  Type elementType;
  bool mayBeAbsent = false;
  size_t listLength = 0;
  std::optional<int64_t> raggedAxis;
  bool isIrregular = false;
  std::optional<Sequence::Outline> outline;
  int64_t mostPadding = 0;
  /// A shape for the tensor or the items, for when there are none.
  Shape example;
};

} // namespace tensorc
