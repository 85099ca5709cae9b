#include "compiler/Support/Target.h"

#include "mlir/IR/Builders.h"
#include "llvm/ADT/StringExtras.h"

using namespace tensorc;

static constexpr StringLiteral attributeName = "tensorc.target";

Target Target::read(Operation *op) {
  while (op->getParentOp())
    op = op->getParentOp();
  Target target;
  auto fields = op->getAttrOfType<DictionaryAttr>(attributeName);
  if (!fields)
    return target;
  auto readField = [&](StringRef name, std::string &field) {
    if (auto value = fields.getAs<StringAttr>(name))
      field = value.str();
  };
  readField("triple", target.triple);
  readField("cpu", target.cpu);
  readField("features", target.features);
  target.strictMath = fields.contains("strict_math");
  return target;
}

void Target::write(ModuleOp module) const {
  Builder b(module.getContext());
  NamedAttrList fields;
  fields.set("triple", b.getStringAttr(triple));
  fields.set("cpu", b.getStringAttr(cpu));
  fields.set("features", b.getStringAttr(features));
  if (strictMath)
    fields.set("strict_math", b.getUnitAttr());
  module->setAttr(attributeName, b.getDictionaryAttr(fields));
}

bool Target::has(StringRef feature) const {
  return llvm::any_of(llvm::split(features, ','), [&](StringRef listed) {
    return listed.consume_front("+") && listed == feature;
  });
}
