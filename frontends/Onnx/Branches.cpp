#include "frontends/Onnx/GraphImporter.h"

namespace tensorc {

FailureOr<size_t> GraphImporter::importIf(Steps, const Dim &, ArrayRef<Slot *>) {
  return b.error("the operator If is not supported");
}

} // namespace tensorc
