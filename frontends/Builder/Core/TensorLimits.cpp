#include "frontends/Builder/Core/TensorLimits.h"

#include "compiler/Support/Constants.h"
#include "llvm/Support/FormatVariadic.h"

using namespace tensorc;

llvm::Expected<int64_t> tensorc::countElements(ArrayRef<int64_t> shape, Type elementType,
                                               int64_t rankLimit) {
  if (std::ssize(shape) > rankLimit)
    return llvm::createStringError("a tensor has " + Twine(shape.size()) +
                                   " axes, but the limit is " + Twine(rankLimit));
  int64_t room = limits::tensorBytes / getElementBytes(elementType);
  int64_t count = 1;
  for (int64_t size : shape) {
    if (size < 0)
      return llvm::createStringError("a tensor has the negative size " + Twine(size));
    room /= std::max<int64_t>(size, 1);
    if (room == 0)
      return llvm::createStringError(
          llvm::formatv("a tensor of shape [{0}] is past the limit of {1} TiB",
                        llvm::make_range(shape.begin(), shape.end()), limits::tensorBytes >> 40));
    count *= size;
  }
  return count;
}
