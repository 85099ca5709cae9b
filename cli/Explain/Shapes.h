// The sizes of a model's values as people know them: in the inputs' dimensions, or as numbers.
#pragma once

#include "compiler/Shape/DimAnalysis.h"
#include "compiler/Support/Signature.h"

#include <map>

namespace tensorc {

/// Sizes for the inputs' dynamic axes, by the names that `getAxisName` gives them.
using AxisSizes = std::map<std::string, int64_t>;

/// The axis's own name, or else one such as `image.2`.
std::string getAxisName(const Port &port, size_t position);

/// Everyday sizes, for showing figures that depend on dynamic axes.
AxisSizes getExampleSizes(const Signature &signature);

/// Such as `batch=1, seq=32`.
std::string formatSizes(const AxisSizes &sizes);

/// Carries DimAnalysis through calls and buffers. A size that it cannot follow is a symbol named
/// `?`.
class Shapes {
public:
  /// Follows the model's function. Axes that `sizes` lists are numbers, and the others symbols.
  explicit Shapes(ModuleOp module, const AxisSizes &sizes = {});

  /// Follows the body of `callee`, given values that `caller` knows as its arguments.
  Shapes(const Shapes &caller, Region &callee, ValueRange arguments);

  Dim getNumber(OpFoldResult integer) const;
  Shape getShape(Value shaped) const;
  /// The trip count of each loop of a linalg op.
  Shape getLoopSizes(Operation *linalgOp) const;
  /// Whether `value` has a shape, and is in the function that is followed.
  bool knows(Value value) const;

private:
  void follow();
  std::optional<Dim> computeNumber(Operation *op) const;
  std::optional<Shape> computeShape(OpResult result) const;
  /// Replaces the symbols that stand for values which the analysis cannot see through.
  Dim resolve(const Dim &dim) const;

  Region *body = nullptr;
  mutable DimAnalysis analysis;
  DenseMap<Value, Shape> opaqueShapes;
};

} // namespace tensorc
