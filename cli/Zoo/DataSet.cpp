#include "cli/Zoo/DataSet.h"

#include "cli/Data/ArrayFile.h"
#include "cli/Files.h"
#include "cli/Zoo/Cases.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace tensorc;

namespace {
/// A tensor on its way to a port.
struct Entry {
  Array array;
  std::string source;
  /// The file's name without its ending, or the key in a .npz file.
  std::string label;
  size_t position = 0;
};

/// The inputs or the outputs of a data set.
class Side {
public:
  Side(Ports ports, StringRef role) : role(role), values(ports, role) {}

  bool isNamedIn(StringRef fileStem) const { return fileStem.starts_with_insensitive(role); }
  bool accepts(const Entry &entry) const {
    return values.find(entry.label) || getNumber(entry.label) || isStack(entry);
  }
  /// The port that a file of this name is for, if the name says.
  const tensorc_port *findPort(StringRef fileStem) const {
    size_t index = values.find(fileStem).value_or(getNumber(fileStem).value_or(SIZE_MAX));
    return index < values.getPorts().size() ? values.getPorts()[index] : nullptr;
  }
  void add(Entry entry);
  Expected<PortValues> bind();

private:
  std::optional<size_t> getNumber(StringRef label) const;
  /// Older archives of the ONNX Model Zoo stack their tensors as `inputs` and `outputs`.
  bool isStack(const Entry &entry) const {
    return entry.label == role.str() + "s" && !values.find(entry.label) &&
           !entry.array.bytes.empty() && !entry.array.shape.empty() &&
           std::cmp_equal(entry.array.shape[0], values.countRequired());
  }

  StringRef role;
  PortValues values;
  std::vector<Entry> entries;
};
} // namespace

std::optional<size_t> Side::getNumber(StringRef label) const {
  size_t number = 0;
  if (!label.consume_front_insensitive(role) ||
      (!label.empty() && label.ltrim("_-").getAsInteger(10, number)))
    return std::nullopt;
  return number;
}

void Side::add(Entry entry) {
  if (!isStack(entry)) {
    entry.position = getNumber(entry.label).value_or(entries.size());
    entries.push_back(std::move(entry));
    return;
  }
  const Array &stack = entry.array;
  size_t count = stack.shape.front();
  for (size_t index = 0; index < count; ++index) {
    size_t size = stack.bytes.size() / count;
    Array part{.type = stack.type,
               .shape = ArrayRef(stack.shape).drop_front().vec(),
               .bytes = ArrayRef(stack.bytes).slice(index * size, size).vec()};
    entries.push_back({std::move(part), entry.source, "", index});
  }
}

Expected<PortValues> Side::bind() {
  // Names count only if all of them fit, since some published data carries stale ones.
  bool areNamed =
      llvm::all_of(entries, [&](Entry &entry) { return values.find(entry.array.name); });
  for (Entry &entry : entries) {
    std::string name = entry.array.name;
    bool isNumbered = entry.label.empty() || getNumber(entry.label) ||
                      StringRef(entry.label).starts_with("arr_") || values.countRequired() == 1;
    if (Error error = areNamed || !isNumbered
                          ? values.set(name, std::move(entry.array), entry.source)
                          : values.set(entry.position, std::move(entry.array), entry.source))
      return error;
  }
  return std::move(values);
}

static Error readInto(StringRef file, bool isOptional, Side &inputs, Side &outputs) {
  StringRef stem = llvm::sys::path::stem(file);
  bool isInput = inputs.isNamedIn(stem);
  bool isOutput = outputs.isNamedIn(stem);
  if (isOptional && !isInput && !isOutput && !inputs.accepts({.label = stem.str()}) &&
      !outputs.accepts({.label = stem.str()}))
    return Error::success();
  const tensorc_port *port = isOutput ? nullptr : inputs.findPort(stem);
  Expected<std::vector<Array>> arrays = readArrays(file, port ? port : outputs.findPort(stem));
  if (!arrays)
    return arrays.takeError();
  for (Array &array : *arrays) {
    if (array.name.empty())
      array.name = stem;
    std::string label = hasEnding(file, ".npz") ? array.name : stem.str();
    Entry entry{std::move(array), file.str(), label};
    bool fitsInput = inputs.accepts(entry);
    bool fitsOutput = outputs.accepts(entry);
    if (!fitsInput && !fitsOutput && !isInput && !isOutput)
      return makeError("{0}: '{1}' is not an input's or output's name, nor input_N or output_N",
                       file, label);
    // A tensor that is both goes where the file's name says.
    bool goesIn = fitsInput != fitsOutput ? fitsInput : !isOutput;
    (goesIn ? inputs : outputs).add(std::move(entry));
  }
  return Error::success();
}

Expected<DataSet> tensorc::readDataSet(StringRef path, const tensorc_model &model) {
  auto files = llvm::sys::fs::is_directory(path) ? listFolder(path) : std::vector{path.str()};
  if (!files)
    return files.takeError();

  Side inputs(getInputs(model), "input");
  Side outputs(getOutputs(model), "output");
  // Beside the model there may be tensor files that are no part of the data, such as weights.
  bool isLoose = !llvm::sys::path::filename(path).starts_with_insensitive("test_data");
  for (const std::string &file : llvm::make_filter_range(*files, isArrayFileName))
    if (Error error = readInto(file, isLoose, inputs, outputs))
      return error;

  Expected<PortValues> given = inputs.bind();
  if (!given)
    return given.takeError();
  Expected<std::vector<Array>> values = given->takeAll();
  if (!values)
    return prefixError(path, values.takeError());
  Expected<PortValues> expected = outputs.bind();
  if (!expected)
    return expected.takeError();
  return DataSet{std::move(*values), std::move(*expected)};
}
