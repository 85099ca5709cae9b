// Ops that add, move and drop whole axes.
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/Dialect/Utils/ReshapeOpsUtils.h"
#include "mlir/IR/Builders.h"
#include "llvm/ADT/SmallBitVector.h"

namespace tensorc {

using Sizes = SmallVector<OpFoldResult>;

/// The sizes of a tensor; none for a scalar.
Sizes getSizes(ImplicitLocOpBuilder &b, Value value);

/// The type in which a tensor holds values of a scalar type, or of a tensor type's elements.
Type getStoredType(Type type);

/// Converts between an `index` and its storage type, or between tensor types that differ only in
/// which sizes are static.
Value convert(ImplicitLocOpBuilder &b, Value value, Type type);

Value createFill(ImplicitLocOpBuilder &b, Value scalar, ArrayRef<OpFoldResult> sizes);

/// Zero, or a tensor of zeros. Without `dynamicSizes`, its dynamic axes are empty.
Value createZeros(ImplicitLocOpBuilder &b, Type type, ValueRange dynamicSizes = {});

Value moveAxis(ImplicitLocOpBuilder &b, Value tensor, int64_t from, int64_t to);
Value reverseAxis(ImplicitLocOpBuilder &b, Value tensor, int64_t axis);

/// The groups of a reshape that drops or adds the marked axes, which have size 1.
SmallVector<ReassociationIndices> groupDroppedAxes(const llvm::SmallBitVector &dropped);

/// Makes one axis of `axis` and the next.
Value mergeAxes(ImplicitLocOpBuilder &b, Value tensor, int64_t axis);
/// Replaces `axis` by axes of the given sizes.
Value splitAxis(ImplicitLocOpBuilder &b, Value tensor, int64_t axis, ArrayRef<OpFoldResult> parts);

/// Reads or writes entry `position` of `axis`. The entry is of `type`, which may be a scalar.
Value extractEntry(ImplicitLocOpBuilder &b, Value tensor, int64_t axis, OpFoldResult position,
                   Type type);
Value insertEntry(ImplicitLocOpBuilder &b, Value entry, Value tensor, Value position);

/// `count` entries of `axis`, from `first` on.
Value extractRange(ImplicitLocOpBuilder &b, Value tensor, int64_t axis, OpFoldResult first,
                   OpFoldResult count);
/// Writes `part`, which spans every other axis, at `first` on `axis`.
Value insertRange(ImplicitLocOpBuilder &b, Value part, Value tensor, int64_t axis,
                  OpFoldResult first);

} // namespace tensorc
