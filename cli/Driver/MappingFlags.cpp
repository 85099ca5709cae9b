#include "cli/Driver/MappingFlags.h"

#include "llvm/ADT/StringExtras.h"

using namespace tensorc;

Expected<std::vector<Mapping::Choice>> tensorc::parseAxesFlag(StringRef text) {
  std::vector<Mapping::Choice> choices;
  for (StringRef part : llvm::split(text, ',')) {
    auto [name, axis] = part.rsplit('=');
    Mapping::Choice &choice = choices.emplace_back(Mapping::Choice{name.trim().str()});
    if (choice.name.empty() || (part.contains('=') && axis.trim().getAsInteger(10, choice.axis)))
      return makeError("'{0}' is not NAME or NAME=AXIS, with a whole number for the axis", part);
  }
  return choices;
}

static Expected<Mapping> getMapping(const std::string &dimension, StringRef inputs,
                                    StringRef outputs, ImportOptions &options) {
  Mapping mapping{.dimension = {.name = dimension}};
  if (Error error = parseAxesFlag(inputs).moveInto(mapping.inputs))
    return error;
  if (!outputs.empty())
    if (Error error = parseAxesFlag(outputs).moveInto(mapping.outputs))
      return error;
  if (auto range = options.dims.extract(dimension)) {
    auto [min, max] = range.mapped();
    mapping.dimension =
        min == max ? Axis{.size = min} : Axis{.name = dimension, .min = min, .max = max};
  }
  return mapping;
}

Expected<std::vector<Mapping>> tensorc::getMappings(const CompileFlags &flags,
                                                    ImportOptions &options) {
  std::vector<Mapping> mappings;
  if (!flags.batch.empty()) {
    if (Error error = getMapping("batch", flags.batch, flags.batchOutputs, options)
                          .moveInto(mappings.emplace_back()))
      return error;
    mappings.back().reusesAxes = true;
  }
  for (auto [level, vmap] : llvm::enumerate(flags.vmaps))
    if (Error error = getMapping("vmap" + std::to_string(level), vmap.inputs, vmap.outputs, options)
                          .moveInto(mappings.emplace_back()))
      return error;
  return mappings;
}
