#include "frontends/Onnx/OpTable.h"

#include "frontends/Builder/Control/Datum.h"
#include "frontends/Onnx/Ops/Families.h"

namespace tensorc {

const OpTable &OpTable::get() {
  static const OpTable table = [] {
    OpTable ops;
    addAttentionOps(ops);
    addConstantOps(ops);
    addControlOps(ops);
    addElementwiseOps(ops);
    addIndexOps(ops);
    addLayoutOps(ops);
    addLinearAlgebraOps(ops);
    addMatmulOps(ops);
    addMicrosoftAttentionOps(ops);
    addMicrosoftLayerOps(ops);
    addMicrosoftQuantizedOps(ops);
    addNormalizeOps(ops);
    addQuantizeOps(ops);
    addRandomOps(ops);
    addRearrangeOps(ops);
    addRecurrentOps(ops);
    addReduceOps(ops);
    addResampleOps(ops);
    addSelectOps(ops);
    addSequenceOps(ops);
    addSignalOps(ops);
    addWindowOps(ops);
    return ops;
  }();
  return table;
}

void OpTable::addGeneral(StringRef name, const OpSpec &spec, Importer<Data> import) {
  auto &versions = entries[{spec.domain.str(), name.str()}];
  assert(!versions.contains(spec.since) && "an op has one entry for an opset");
  versions[spec.since] = {spec, std::move(import), /*takesOnlyTensors=*/false};
}

void OpTable::add(StringRef name, const OpSpec &spec, Importer<Tensors> import) {
  addGeneral(name, spec, [import = std::move(import)](Node &node, Builder &b) -> FailureOr<Data> {
    FailureOr<Tensors> results = import(node, b);
    if (failed(results))
      return failure();
    return Data(results->begin(), results->end());
  });
  entries[{spec.domain.str(), name.str()}][spec.since].takesOnlyTensors = true;
}

void OpTable::add(StringRef name, const OpSpec &spec, Importer<Tensor> import) {
  add(name, spec, [import = std::move(import)](Node &node, Builder &b) -> FailureOr<Tensors> {
    FailureOr<Tensor> result = import(node, b);
    if (failed(result))
      return failure();
    return Tensors{*result};
  });
}

const OpTable::Entry *OpTable::find(StringRef domain, StringRef name, int64_t opset) const {
  auto op = entries.find({domain.str(), name.str()});
  if (op == entries.end())
    return nullptr;
  auto next = op->second.upper_bound(opset);
  return next == op->second.begin() ? nullptr : &std::prev(next)->second;
}

} // namespace tensorc
