#include "compiler/Support/StridedAccess.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace tensorc;

std::pair<StridedAccess, Indices> StridedAccess::ofView(ImplicitLocOpBuilder &b, Value view) {
  while (auto cast = view.getDefiningOp<memref::CastOp>())
    view = cast.getSource();
  auto op = view.getDefiningOp<memref::ReinterpretCastOp>();
  assert(op && "a kernel's linalg ops work on views of flat buffers");
  return {{op.getSource(), Index(b, op.getMixedOffsets()[0]), toIndices(b, op.getMixedStrides())},
          toIndices(b, op.getMixedSizes())};
}

Value StridedAccess::emitView(ImplicitLocOpBuilder &b, ArrayRef<Index> sizes) const {
  auto toMixed = [&](const Index &index) { return index.toMixed(b); };
  auto toStatic = [](const Index &index) { return index.estimate(ShapedType::kDynamic); };
  auto layout = StridedLayoutAttr::get(b.getContext(), offset == 0 ? 0 : ShapedType::kDynamic,
                                       llvm::map_to_vector(strides, toStatic));
  auto type = MemRefType::get(llvm::map_to_vector(sizes, toStatic), getElementType(), layout);
  // An offset is an operand, so that kernels which differ only in one can be merged.
  OpFoldResult start = offset == 0 ? offset.toMixed(b) : offset.toValue(b);
  auto extents = llvm::map_to_vector(sizes, toMixed);
  return memref::ReinterpretCastOp::create(b, type, buffer, start, extents,
                                           llvm::map_to_vector(strides, toMixed));
}

Index StridedAccess::getOffsetAt(ArrayRef<Index> point) const {
  // Constant terms go last, where they become displacements of one address.
  Index variable = offset, constant = 0;
  for (auto [index, stride] : llvm::zip_equal(point, strides)) {
    auto [varying, fixed] = (index * stride).splitConstant();
    variable = variable + varying;
    constant = constant + fixed;
  }
  return variable + constant;
}

StridedAccess StridedAccess::select(ArrayRef<unsigned> loops) const {
  return {buffer, offset, llvm::map_to_vector<3>(loops, [&](unsigned i) { return strides[i]; })};
}

StridedAccess StridedAccess::through(AffineMap map) const {
  SmallVector<int64_t> point(map.getNumDims(), 0);
  auto constants = map.compose(point);
  StridedAccess access{buffer, getOffsetAt(Indices(constants.begin(), constants.end()))};
  for (int64_t &coordinate : point) {
    coordinate = 1;
    Index stride = 0;
    for (auto [moved, constant, axisStride] : llvm::zip(map.compose(point), constants, strides))
      stride = stride + axisStride * (moved - constant);
    access.strides.push_back(stride);
    coordinate = 0;
  }
  return access;
}

static Index evaluate(AffineExpr expr, ArrayRef<Index> point) {
  if (auto loop = dyn_cast<AffineDimExpr>(expr))
    return point[loop.getPosition()];
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return constant.getValue();
  auto binary = cast<AffineBinaryOpExpr>(expr);
  Index left = evaluate(binary.getLHS(), point);
  Index right = evaluate(binary.getRHS(), point);
  return expr.getKind() == AffineExprKind::Add ? left + right : left * right;
}

Indices tensorc::applyMap(AffineMap map, ArrayRef<Index> point) {
  return llvm::map_to_vector<3>(map.getResults(),
                                [&](AffineExpr expr) { return evaluate(expr, point); });
}

Indices tensorc::getWindowSteps(AffineMap map) {
  return StridedAccess{{}, 0, Indices(map.getNumResults(), 1)}.through(map).strides;
}
