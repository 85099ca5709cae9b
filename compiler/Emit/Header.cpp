// Writes NAME.h: a comment on the model, the C interface, and the one function that it declares.

#include "compiler/Emit/Embedded.h"
#include "compiler/Emit/Forms.h"
#include "compiler/Emit/Interface.h"
#include "tensorc/tensorc.h"
#include "llvm/ADT/StringExtras.h"

using namespace tensorc;

/// Text from a model file, changed so that it cannot open or close a comment or form a trigraph.
static std::string makeCommentSafe(StringRef text) {
  std::string safe;
  for (char c : text) {
    StringRef before = StringRef(safe).take_back();
    if ((before == "*" && c == '/') || (before == "/" && c == '*') || (before == "?" && c == '?'))
      safe += ' ';
    safe += llvm::isPrint(c) && c != '\\' ? c : '_';
  }
  return safe;
}

static std::string printAxis(const Axis &axis) {
  if (ShapedType::isStatic(axis.size))
    return std::to_string(axis.size);
  std::string text = axis.name.empty() ? "?" : makeCommentSafe(axis.name);
  if (axis.max != INT64_MAX)
    return llvm::formatv("{0}={1}..{2}", text, axis.min, axis.max);
  return axis.min > 0 ? llvm::formatv("{0}>={1}", text, axis.min).str() : text;
}

static void printPorts(raw_ostream &os, StringRef title, ArrayRef<const Port *> ports) {
  if (ports.empty())
    return;
  os << " *\n * " << title << ":\n";
  for (auto [index, port] : llvm::enumerate(ports))
    os << llvm::formatv(
        " *   {0}  {1}: {2}\n", index, makeCommentSafe(port->name),
        formatPortType(getAbiType(port->elementType).value_or(0), getAbiForm(*port),
                       llvm::join(llvm::map_to_vector(port->axes, printAxis), ", ")));
}

std::string tensorc::printHeader(const Interface &interface) {
  std::string text;
  llvm::raw_string_ostream os(text);
  os << llvm::formatv("/* The model '{0}', compiled by tensorc {1} for {2} ({3}).\n",
                      makeCommentSafe(interface.name), getVersion(),
                      interface.variants.front().target.triple, interface.cpus);
  printPorts(os, "Inputs", interface.getUserInputs());
  printPorts(os, "Outputs", interface.getUserOutputs());
  printPorts(os, "States", interface.getStates());
  os << llvm::formatv(R"( */
#ifndef TENSORC_MODEL_{0}_H
#define TENSORC_MODEL_{0}_H

{1}
#ifdef __cplusplus
extern "C"
#endif
/* The model, for `tensorc_context_create`. Never NULL. */
const tensorc_model *{2}(void);

#endif /* TENSORC_MODEL_{0}_H */
)",
                      interface.prefix, getEmbeddedFile("tensorc.h").getBuffer(),
                      interface.getEntrySymbol());
  return text;
}

bool tensorc::isPrintedHeader(StringRef text) {
  StringRef first = text.split('\n').first, last = text.rtrim().rsplit('\n').second;
  return first.starts_with("/* The model '") && first.contains("', compiled by tensorc ") &&
         last.starts_with("#endif /* TENSORC_MODEL_");
}
