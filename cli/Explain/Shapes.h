// Recovers the sizes of a model's values from its IR, in terms of the inputs' dimensions.
#pragma once

#include "compiler/Support/Dim.h"
#include "compiler/Support/Signature.h"

#include <map>

namespace mlir::scf {
class ForOp;
} // namespace mlir::scf

namespace tensorc {

/// Sizes for the inputs' dynamic axes, by the names that `getAxisName` gives them.
using AxisSizes = std::map<std::string, int64_t>;

/// The axis's own name, or else one such as `image.2`.
std::string getAxisName(const Port &port, size_t position);

/// Everyday sizes, for showing figures that depend on dynamic axes.
AxisSizes getExampleSizes(const Signature &signature);

/// Such as `batch=1, seq=32`.
std::string formatSizes(const AxisSizes &sizes);

/// This serves people, not passes: a size that it cannot follow is a symbol named `?`.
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
  bool knows(Value shaped) const { return shapes.contains(shaped); }

private:
  void follow(Region &region);
  void followLoop(scf::ForOp loop);
  void followResult(OpResult result);
  Shape getCommonShape(Value a, Value b) const;
  std::optional<Dim> computeNumber(Operation *op) const;
  std::optional<Shape> computeShape(OpResult result) const;
  Shape combine(ShapedType type, ValueRange dynamicSizes) const;

  DenseMap<Value, Dim> numbers;
  DenseMap<Value, Shape> shapes;
};

} // namespace tensorc
