#include "compiler/Emit/Format/JavaScript.h"

#include "compiler/Emit/Embedded.h"
#include "compiler/Emit/Forms.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

using namespace tensorc;
namespace json = llvm::json;

static json::Value toText(StringRef text) {
  return json::isUTF8(text) ? text.str() : json::fixUTF8(text);
}

static json::Array describe(ArrayRef<const Port *> ports) {
  json::Array list;
  for (const Port *port : ports) {
    json::Array shape;
    for (const Axis &axis : port->axes)
      shape.push_back(ShapedType::isStatic(axis.size) ? json::Value(axis.size) : toText(axis.name));
    list.push_back(json::Object{{"name", toText(port->name)},
                                {"type", getAbiType(port->elementType).value_or(0)},
                                {"keyType", getAbiForm(*port).key_type},
                                {"form", getAbiForm(*port).flags},
                                {"shape", std::move(shape)}});
  }
  return list;
}

std::string tensorc::describeForLoader(const Interface &interface, uint64_t weightsAddress) {
  return llvm::formatv("{0}",
                       json::Value(json::Object{{"inputs", describe(interface.getUserInputs())},
                                                {"outputs", describe(interface.getUserOutputs())},
                                                {"weightsAddress", weightsAddress},
                                                {"weightBytes", interface.weightBytes}}));
}

static std::string fillIn(StringRef fileName, StringRef blank, StringRef text) {
  auto [before, after] = getEmbeddedFile(fileName).getBuffer().split(blank);
  return (before + text + after).str();
}

std::string tensorc::printLoader(StringRef fileName) {
  // Nothing that means something in a URL or in a string is left.
  std::string url = "./";
  for (char c : fileName)
    url += llvm::isAlnum(c) || StringRef("-._").contains(c) ? std::string(1, c)
                                                            : "%" + llvm::toHex(StringRef(&c, 1));
  return fillIn("model.mjs", "@FILE@", url);
}

/// The typed array that holds elements of `type`, as `types` in model.mjs has it.
static std::string getArrayName(tensorc_type type) {
  StringRef name = tensorc_type_name(type);
  size_t bits = 8 * tensorc_type_size(type);
  if (type == TENSORC_STRING)
    return "string[]";
  if (type == TENSORC_F16)
    return "HalfArray";
  if (name.starts_with("float") && bits >= 32)
    return llvm::formatv("Float{0}Array", bits);
  return llvm::formatv("{0}{1}{2}Array", bits == 64 ? "Big" : "",
                       name.starts_with("int") ? "Int" : "Uint", bits);
}

static StringRef getScalarName(tensorc_type type) {
  return type == TENSORC_STRING                       ? "string"
         : type == TENSORC_I64 || type == TENSORC_U64 ? "bigint"
                                                      : "number";
}

static void printPorts(raw_ostream &os, StringRef kind, ArrayRef<const Port *> ports) {
  bool isInput = kind == "Input";
  os << "export interface " << kind << "s {\n";
  for (const Port *port : ports) {
    tensorc_type type = getAbiType(port->elementType).value_or(0);
    tensorc_form form = getAbiForm(*port);
    bool isOptional = form.flags & TENSORC_FORM_OPTIONAL;
    os << "  readonly " << toText(port->name) << (isOptional && isInput ? "?: " : ": ");
    if (form.flags & TENSORC_FORM_MAP)
      os << llvm::formatv("Map<{0}, {1}>", getScalarName(form.key_type), getScalarName(type));
    else
      os << llvm::formatv("{0}<'{1}', {2}>", kind, tensorc_type_name(type), getArrayName(type));
    os << (form.flags & TENSORC_FORM_SEQUENCE ? "[]" : "") << (isOptional ? " | null;\n" : ";\n");
  }
  os << "}\n";
}

std::string tensorc::printTypes(const Interface &interface) {
  std::string text;
  llvm::raw_string_ostream os(text);
  printPorts(os, "Input", interface.getUserInputs());
  printPorts(os << "\n", "Output", interface.getUserOutputs());
  return fillIn("model.d.mts", "@PORTS@", text);
}

bool tensorc::isPrintedJavaScript(StringRef text) {
  StringRef first = text.split('\n').first;
  return first.starts_with("// ") && first.contains(" a model compiled by tensorc");
}
