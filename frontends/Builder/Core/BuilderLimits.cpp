// How the builder keeps a model, and the work of importing it, within the limits.
#include "frontends/Builder/Core/Builder.h"
#include "frontends/Builder/Core/TensorLimits.h"

namespace tensorc {

LogicalResult Builder::countImport() {
  if (importsLeft-- > 0)
    return success();
  return error("the bodies around it are nested too intricately: finding their shapes is past "
               "the limit on how often nodes are imported");
}

LogicalResult Builder::checkLength(int64_t length, int64_t limit, const Twine &what) {
  if (length <= limit)
    return success();
  return error("there are " + Twine(length) + " entries in " + what + ", but the limit is " +
               Twine(limit));
}

bool Builder::isUnwieldy(const Dim &dim) {
  // Counts as a tree, since that is how expressions are compared and printed.
  constexpr int mostAtoms = 200;
  int count = 0;
  return dim.contains([&](const Dim::Atom &) { return ++count > mostAtoms; });
}

LogicalResult Builder::checkSize(const Tensor &tensor, int64_t rankLimit) {
  auto least = llvm::map_to_vector(
      tensor.shape, [](const Dim &size) { return std::max<int64_t>(size.getBounds().min, 0); });
  if (llvm::Error fault = countElements(least, tensor.elementType, rankLimit).takeError())
    return error(toString(std::move(fault)));
  return success();
}

/// Each further size that is broadcast to such a one would be compared with all those in it.
static bool joinsManySizes(const Dim &size) {
  constexpr size_t mostSizes = 8;
  const Dim::Atom *common = size.getAtom(Dim::Kind::Broadcast);
  return common && common->operands.size() > mostSizes;
}

LogicalResult Builder::admit(Tensor &tensor) {
  if (failed(checkSize(tensor, limits::rank)))
    return failure();

  if (tensor.elements && tensor.elementType.isSignlessInteger(32))
    for (const Dim &element : *tensor.elements)
      require(both(le(INT32_MIN, element), le(element, INT32_MAX)),
              "the size {0} is too large to be computed in int32", element);

  // The number of elements is a polynomial, with a term for each choice of one from every size.
  constexpr size_t mostTerms = 256;
  size_t terms = 1;
  for (Dim &size : tensor.shape) {
    if (isUnwieldy(size) || joinsManySizes(size) || terms * size.getTerms().size() > mostTerms)
      size = replaceBySymbol(size);
    terms *= std::max<size_t>(size.getTerms().size(), 1);
  }
  return failure(hasFailed());
}

} // namespace tensorc
