// Sequences and optionals.
#include "frontends/Builder/Datum.h"
#include "frontends/Onnx/Ops/Families.h"

namespace tensorc {

void addSequenceOps(OpTable &ops) {
  ops.addGeneral("Identity", {}, [](Node &node, Builder &) { return Data{node.datum(0)}; });
}

} // namespace tensorc
