#include "frontends/Onnx/OpTable.h"

#include "frontends/Builder/Control/Datum.h"
#include "frontends/Onnx/Ops/Families.h"

namespace tensorc {

OpSpec contribOp(StringRef domain, size_t least, StringRef signature, FixedAttributes fixed) {
  OpSpec spec{.domain = domain, .fixedAttributes = std::move(fixed)};
  signature.split(spec.signature, ' ');
  spec.inputs = {least, spec.signature.size()};
  return spec;
}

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
    addMicrosoftExpertOps(ops);
    addMicrosoftGroupedAttentionOps(ops);
    addMicrosoftLayerOps(ops);
    addMicrosoftLinearAttentionOps(ops);
    addMicrosoftQuantizedOps(ops);
    addMicrosoftTensorOps(ops);
    addMlEncoderOps(ops);
    addMlFeatureOps(ops);
    addMlModelOps(ops);
    addMlTreeOps(ops);
    addNormalizeOps(ops);
    addQuantizeOps(ops);
    addRandomOps(ops);
    addRearrangeOps(ops);
    addRecurrentOps(ops);
    addReduceOps(ops);
    addResampleOps(ops);
    addRetiredOps(ops);
    addSelectOps(ops);
    addSequenceOps(ops);
    addSignalOps(ops);
    addTextOps(ops);
    addWindowOps(ops);
    return ops;
  }();
  return table;
}

static LogicalResult checkSignature(Node &node, Builder &b, ArrayRef<StringRef> signature) {
  Type common;
  for (auto [index, word] : llvm::enumerate(signature)) {
    if (!node.hasInput(index))
      continue;
    const Tensor &x = node.input(index);
    auto refuse = [&](const Twine &found, const Twine &wanted) {
      return b.error("input " + Twine(index) + " " + found + ", but must " + wanted);
    };
    std::string isOfType = "is " + getTypeName(x.elementType);
    char kind = word.front();
    if ((kind == 'f' || kind == 'T') && (!isFloat(x.elementType) || isNarrow(x.elementType)))
      return refuse(isOfType, "be a float of 16 bits or more");
    if (kind == 'i' && (!isInteger(x.elementType) || isNarrow(x.elementType)))
      return refuse(isOfType, "be an integer of 8 bits or more");
    if (kind == 'q' && !x.elementType.isInteger(8))
      return refuse(isOfType, "be an 8-bit integer");
    if (kind == 'T' && common && common != x.elementType)
      return refuse(isOfType, "be " + getTypeName(common) + " as those before it are");
    common = kind == 'T' ? x.elementType : common;
    if (int64_t rank = 0; !word.drop_front().getAsInteger(10, rank) && rank != x.getRank())
      return refuse("has shape " + toString(x.shape), "have rank " + Twine(rank));
  }
  return success();
}

void OpTable::addGeneral(StringRef name, const OpSpec &spec, Importer<Data> import) {
  auto &versions = entries[{spec.domain.str(), name.str()}];
  assert(!versions.contains(spec.since) && "an op has one entry for an opset");
  versions[spec.since] = {spec, std::move(import), /*takesOnlyTensors=*/false};
}

void OpTable::add(StringRef name, const OpSpec &spec, Importer<Tensors> import) {
  addGeneral(name, spec,
             [spec, import = std::move(import)](Node &node, Builder &b) -> FailureOr<Data> {
               if (failed(checkSignature(node, b, spec.signature)))
                 return failure();
               // The census has refused any other value.
               for (StringRef attribute : llvm::make_first_range(spec.fixedAttributes))
                 node.ignore(attribute);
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
