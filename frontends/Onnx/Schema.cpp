#include "frontends/Onnx/Schema.h"

#include "frontends/Builder/Core/Builder.h"
#include "frontends/Onnx/ModelFile.h"

#include <onnx/defs/schema.h>

namespace tensorc {

using onnx::OpSchema;
using onnx::OpSchemaRegistry;

int64_t getNewestOpset(StringRef domain) {
  const auto &ranges = OpSchemaRegistry::DomainToVersionRange::Instance().Map();
  auto range = ranges.find(domain.str());
  return range == ranges.end() ? 1 : range->second.second;
}

static const OpSchema *findSchema(const Step &step) {
  return OpSchemaRegistry::Schema(step.opType.str(), static_cast<int>(step.opset),
                                  step.domain.str());
}

/// ONNX Runtime takes some ops in opsets from before ONNX defined them, as they were then defined.
static const OpSchema *findNearestSchema(const Step &step) {
  const OpSchema *schema = findSchema(step);
  return schema ? schema : OpSchemaRegistry::Schema(step.opType.str(), step.domain.str());
}

bool hasSchema(const Step &step) { return findNearestSchema(step); }

static Type getElementType(const Datum &datum) {
  return datum.tensor     ? datum.tensor->elementType
         : datum.sequence ? datum.sequence->elementType
         : datum.map      ? datum.map->values.elementType
                          : Type();
}

static std::string spellType(Type type) {
  return onnx::Utils::DataTypeUtils::ToDataTypeString(encodeElementType(type));
}

static LogicalResult checkType(Builder &b, const OpSchema::FormalParameter &formal,
                               const Datum &datum) {
  Type type = getElementType(datum);
  std::string name = "an empty optional";
  std::string spelling = "optional(tensor(float))";
  if (type) {
    name = (datum.sequence ? "a sequence of " : "") + getTypeName(type);
    spelling = "tensor(" + spellType(type) + ")";
    bool isSequence = datum.sequence.has_value();
    if (const std::optional<Map> &map = datum.map) {
      name = "a map from " + getTypeName(map->keys.elementType) + " to " + name;
      spelling = "map(" + spellType(map->keys.elementType) + "," + spelling + ")";
      isSequence = map->values.getRank() == 2;
    }
    spelling = isSequence ? "seq(" + spelling + ")" : spelling;
  }
  std::set<std::string> allowed;
  for (const std::string *candidate : formal.GetTypes()) {
    if (*candidate == spelling || *candidate == "optional(" + spelling + ")")
      return success();
    StringRef text = *candidate;
    allowed.insert((text.consume_front("tensor(") ? text.drop_back() : text).str());
  }
  return b.error("input '" + formal.GetName() + "' is " + name + ", but must be one of " +
                 llvm::join(allowed, ", "));
}

static LogicalResult checkCount(Builder &b, StringRef what, int64_t count, int least, int most) {
  if (count >= least && count <= most)
    return success();
  std::string wanted = std::to_string(count < least ? least : most);
  return b.error("it has " + Twine(count) + " " + what + (count == 1 ? "" : "s") + ", but takes " +
                 (least == most   ? ""
                  : count < least ? "at least "
                                  : "at most ") +
                 wanted);
}

LogicalResult checkAgainstSchema(Builder &b, const Step &step, ArrayRef<const Datum *> inputs) {
  const OpSchema &schema = *findNearestSchema(step);
  while (std::ssize(inputs) > schema.max_input() && !inputs.back())
    inputs = inputs.drop_back();
  if (failed(checkCount(b, "input", std::ssize(inputs), schema.min_input(), schema.max_input())) ||
      failed(checkCount(b, "output", std::ssize(step.outputs), 1, schema.max_output())))
    return failure();
  for (const auto &[name, attribute] : schema.attributes())
    if (attribute.required && llvm::none_of(step.proto->attribute(), [&](const auto &given) {
          return given.name() == attribute.name;
        }))
      return b.error("the attribute '" + name + "' is missing");

  std::map<std::string, Type> bound;
  for (auto [index, datum] : llvm::enumerate(inputs)) {
    const OpSchema::FormalParameter &formal =
        schema.inputs()[std::min(index, schema.inputs().size() - 1)];
    if (!datum && formal.GetOption() != OpSchema::Optional)
      return b.error("input '" + formal.GetName() + "' is missing");
    if (!datum)
      continue;
    if (failed(checkType(b, formal, *datum)))
      return failure();
    Type type = getElementType(*datum);
    if (!type || !formal.GetIsHomogeneous())
      continue;
    if (Type first = bound.try_emplace(formal.GetTypeStr(), type).first->second; first != type)
      return b.error("its inputs must have one element type, but are " + getTypeName(first) +
                     " and " + getTypeName(type));
  }
  return success();
}

static bool isFunction(const OpSchema &schema) {
  return schema.HasFunction() || schema.HasContextDependentFunction();
}

bool hasFunctionBody(const Step &step) {
  const OpSchema *schema = findSchema(step);
  return schema && isFunction(*schema);
}

static onnx::TypeProto describeType(const Datum *datum) {
  onnx::TypeProto type;
  if (!datum || !getElementType(*datum))
    return type;
  onnx::TypeProto &element =
      datum->sequence ? *type.mutable_sequence_type()->mutable_elem_type() : type;
  element.mutable_tensor_type()->set_elem_type(encodeElementType(getElementType(*datum)));
  if (datum->tensor) {
    onnx::TensorShapeProto *shape = element.mutable_tensor_type()->mutable_shape();
    for (const Dim &size : datum->tensor->shape) {
      onnx::TensorShapeProto::Dimension *dimension = shape->add_dim();
      if (size.isConstant())
        dimension->set_dim_value(size.getStaticSize());
    }
  }
  return type;
}

/// The newest of `versions` that `opset` has, or else the oldest. A body names its own opset.
static int pickVersion(const std::vector<int> &versions, int64_t opset) {
  auto next = llvm::upper_bound(versions, opset);
  return next == versions.begin() ? *next : *std::prev(next);
}

LogicalResult buildFunctionBody(Builder &b, const Step &step, ArrayRef<const Datum *> inputs,
                                onnx::FunctionProto &body) {
  const OpSchema &schema = *findSchema(step);
  // A builder looks at the node itself to see what is omitted.
  onnx::NodeProto node = *step.proto;
  for (auto [index, datum] : llvm::enumerate(inputs))
    if (!datum)
      node.set_input(static_cast<int>(index), "");
  try {
    if (schema.HasContextDependentFunction()) {
      std::vector<onnx::TypeProto> types;
      llvm::append_range(types, llvm::map_range(inputs, describeType));
      int version = pickVersion(schema.context_dependent_function_opset_versions(), step.opset);
      if (!schema.BuildContextDependentFunction(onnx::FunctionBodyBuildContextImpl(node, types),
                                                body, version))
        return b.error("ONNX does not define it for these inputs and attributes");
    } else {
      body = *schema.GetFunction(pickVersion(schema.function_opset_versions(), step.opset));
    }
  } catch (const std::exception &exception) {
    return b.error(Twine("ONNX cannot expand it: ") + exception.what());
  }
  for (const auto &[name, attribute] : schema.attributes())
    if (attribute.default_value.type() != onnx::AttributeProto::UNDEFINED)
      *body.add_attribute_proto() = attribute.default_value;
  return success();
}

std::map<std::pair<std::string, std::string>, int64_t> listFunctionOps() {
  std::map<std::pair<std::string, std::string>, int64_t> ops;
  for (const OpSchema &schema : OpSchemaRegistry::get_all_schemas_with_history()) {
    if (!isFunction(schema))
      continue;
    int64_t &since = ops.try_emplace({schema.domain(), schema.Name()}, INT64_MAX).first->second;
    since = std::min<int64_t>(since, schema.since_version());
  }
  return ops;
}

} // namespace tensorc
