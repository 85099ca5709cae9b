#include "cli/Execute/Inputs.h"

#include "cli/Commands.h"
#include "cli/Data/ArrayFile.h"
#include "cli/Data/Csv.h"
#include "cli/Driver/ShapeFlags.h"
#include "cli/Execute/Columns.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

#include <random>

using namespace tensorc;

static bool hasForm(const tensorc_port *port, uint32_t flags) {
  return tensorc_port_form(port).flags & flags;
}

size_t PortValues::countRequired() const {
  return llvm::count_if(ports, [](auto *port) { return !hasForm(port, TENSORC_FORM_DEFAULT); });
}

std::optional<size_t> PortValues::find(StringRef name) const {
  for (auto [index, port] : llvm::enumerate(ports))
    if (name == port->name)
      return index;
  return std::nullopt;
}

Error PortValues::set(size_t index, Array array, StringRef source) {
  if (index >= ports.size())
    return makeError("{0}: the model has no {1} number {2}; its {1}s are {3}", source, role, index,
                     formatNames(ports));
  const tensorc_port &port = *ports[index];
  if (values[index])
    return makeError("{0}: {1} '{2}' is given twice", source, role, port.name);
  if (array.isUntyped && port.type > TENSORC_BF16)
    array.type = port.type;
  if (array.type == TENSORC_MAP && array.items.back().isUntyped)
    array.items.back().type = port.type;
  if (role == "input" && array.type != port.type && !array.isContainer() &&
      array.type != TENSORC_NONE)
    return makeError("{0}: input '{1}' must be {2}, but the file holds {3}", source, port.name,
                     tensorc_type_name(port.type), tensorc_type_name(array.type));
  array.name = port.name;
  values[index] = std::move(array);
  return Error::success();
}

Error PortValues::set(StringRef name, Array array, StringRef source) {
  if (std::optional<size_t> index = find(name))
    return set(*index, std::move(array), source);
  return makeError("{0}: the model has no {1} '{2}'; its {1}s are {3}", source, role, name,
                   formatNames(ports));
}

bool PortValues::isEmpty() const {
  return llvm::none_of(values, [](const std::optional<Array> &value) { return value.has_value(); });
}

Expected<std::vector<Array>> PortValues::takeAll() {
  std::vector<Array> arrays;
  SmallVector<const tensorc_port *> missing;
  for (auto [port, value] : llvm::zip_equal(ports, values)) {
    if (value)
      arrays.push_back(std::move(*value));
    else if (hasForm(port, TENSORC_FORM_OPTIONAL | TENSORC_FORM_DEFAULT))
      arrays.push_back({.name = port->name, .type = TENSORC_NONE});
    else
      missing.push_back(port);
  }
  if (!missing.empty())
    return makeError("there is no value for the {0}{1} {2}", role, missing.size() > 1 ? "s" : "",
                     formatNames(missing));
  return arrays;
}

/// Parts `NAME=FILE`, either side of which may hold `=`. The name is empty for a bare `FILE`.
static std::pair<StringRef, StringRef> splitInputFlag(StringRef flag, const PortValues &values) {
  for (size_t at = flag.find('='); at != StringRef::npos; at = flag.find('=', at + 1))
    if (values.find(flag.take_front(at)))
      return {flag.take_front(at), flag.drop_front(at + 1)};
  if (flag.contains('=') && !llvm::sys::fs::exists(flag))
    return flag.split('=');
  return {"", flag};
}

static Error readInputFlag(StringRef flag, PortValues &values) {
  auto [name, path] = splitInputFlag(flag, values);
  std::optional<size_t> index = values.find(name);
  if (name.empty() && values.countRequired() == 1)
    index = 0;
  Expected<std::vector<Array>> arrays =
      readArrays(path, index ? values.getPorts()[*index] : nullptr);
  if (!arrays)
    return arrays.takeError();
  if (!name.empty()) {
    for (Array &array : *arrays)
      if (arrays->size() == 1 || array.name == name)
        return values.set(name, std::move(array), path);
    return makeError("{0}: there is no array '{1}' among {2}", path, name, formatArrays(*arrays));
  }
  if (arrays->size() == 1 && index && !values.find(arrays->front().name))
    return values.set(0, std::move(arrays->front()), path);
  for (Array &array : *arrays) {
    std::string key = array.name;
    if (key.empty())
      return makeError("{0}: say which input this is, as in --input NAME={0}; the inputs are {1}",
                       path, formatNames(values.getPorts()));
    if (Error error = values.set(key, std::move(array), path))
      return error;
  }
  return Error::success();
}

static Error readCsvFlag(StringRef flag, PortValues &values, const CsvFlags &csv) {
  auto [name, path] = splitInputFlag(flag, values);
  SmallVector<const tensorc_port *> ports;
  for (auto [index, port] : llvm::enumerate(values.getPorts()))
    if (name.empty() ? index < values.countRequired() && !values[index] : name == port->name)
      ports.push_back(port);
  if (ports.empty())
    return name.empty() ? makeError("{0}: every input has a value already", path)
                        : values.set(name, {}, path);
  Expected<std::vector<Array>> arrays = readColumns(path, ports, csv);
  if (!arrays)
    return arrays.takeError();
  for (auto [port, array] : llvm::zip_equal(ports, *arrays))
    if (Error error = values.set(port->name, std::move(array), path))
      return error;
  return Error::success();
}

Expected<PortValues> tensorc::readInputFlags(Ports ports, ArrayRef<std::string> flags,
                                             const CsvFlags &csv) {
  PortValues values(ports, "input");
  SmallVector<StringRef> ordered(flags), tables;
  auto takesRest = [&](StringRef flag) {
    return isCsvFileName(flag) && splitInputFlag(flag, values).first.empty();
  };
  llvm::append_range(tables, llvm::make_filter_range(ordered, takesRest));
  llvm::erase_if(ordered, takesRest);
  for (StringRef flag : llvm::concat<StringRef>(ordered, tables))
    if (Error error =
            isCsvFileName(flag) ? readCsvFlag(flag, values, csv) : readInputFlag(flag, values))
      return error;
  return values;
}

Expected<DimSizes> tensorc::readDimFlags(Ports ports, ArrayRef<std::string> flags) {
  ImportOptions options;
  for (const std::string &flag : flags)
    if (Error error = parseDimFlag(flag, options))
      return error;
  llvm::SetVector<StringRef> names;
  for (const tensorc_port *port : ports)
    for (const tensorc_axis &axis : getAxes(*port))
      if (axis.size < 0 && *axis.name)
        names.insert(axis.name);

  DimSizes sizes;
  for (auto &[name, range] : options.dims) {
    if (!names.contains(name))
      return makeError("--dim {0}: no input has that dimension; the dynamic ones are: {1}", name,
                       names.empty() ? "none" : llvm::join(names, ", "));
    if (range.min != range.max)
      return makeError("--dim {0}: a run needs one size, not a range", name);
    sizes[name] = range.min;
  }
  return sizes;
}

/// Exporters name an axis after the sum that it is, as in `past + seq`. Terms without a size get
/// `extent`.
static int64_t addUpName(StringRef name, DimSizes &sizes, int64_t extent) {
  uint64_t sum = 0;
  for (StringRef term : llvm::split(name, '+')) {
    int64_t size = 0;
    if (term.trim().getAsInteger(10, size))
      size = sizes.try_emplace(term.trim().str(), extent).first->second;
    sum += size;
  }
  return static_cast<int64_t>(sum);
}

/// Shapes in which each axis that `sizes` leaves open is 1 if it leads, and otherwise `extent`.
static std::vector<tensorc_tensor> proposeShapes(const PortValues &given, DimSizes sizes,
                                                 int64_t extent) {
  std::vector<tensorc_tensor> shapes;
  for (auto [index, port] : llvm::enumerate(given.getPorts())) {
    if (const std::optional<Array> &array = given[index]) {
      shapes.push_back(array->getView());
      continue;
    }
    if (hasForm(port, TENSORC_FORM_DEFAULT)) {
      shapes.push_back({.type = TENSORC_NONE});
      continue;
    }
    shapes.push_back({.type = port->type, .rank = port->rank});
    for (auto [position, axis] : llvm::enumerate(getAxes(*port))) {
      int64_t size = std::clamp<int64_t>(position == 0 ? 1 : extent, axis.min, axis.max);
      if (StringRef(axis.name).contains('+'))
        size = addUpName(axis.name, sizes, extent);
      if (*axis.name)
        size = sizes.try_emplace(axis.name, size).first->second;
      shapes.back().shape[position] = axis.size >= 0 ? axis.size : size;
    }
  }
  return shapes;
}

static Expected<std::vector<tensorc_tensor>> chooseShapes(Session &session, const PortValues &given,
                                                          DimSizes sizes) {
  for (auto [index, port] : llvm::enumerate(given.getPorts()))
    if (const std::optional<Array> &array = given[index]; array && !array->isContainer())
      for (auto [axis, size] : llvm::zip(getAxes(*port), array->shape))
        sizes.try_emplace(axis.name, size);

  // A short sequence, an image that survives five halvings, and the least that is not empty.
  constexpr int64_t extents[] = {32, 224, 1};
  constexpr uint32_t containers = TENSORC_FORM_SEQUENCE | TENSORC_FORM_MAP;
  // A sequence or a map is not among the shapes, which are those of its items.
  if (llvm::any_of(given.getPorts(), [](auto *port) { return hasForm(port, containers); }))
    return proposeShapes(given, sizes, extents[0]);
  for (int64_t extent : extents) {
    std::vector<tensorc_tensor> shapes = proposeShapes(given, sizes, extent);
    if (!llvm::errorToBool(session.checkShapes(shapes)))
      return shapes;
  }
  return session.checkShapes(proposeShapes(given, sizes, extents[0]));
}

static Expected<Array> makeUpTensor(tensorc_type type, ArrayRef<int64_t> shape,
                                    std::mt19937_64 &generator) {
  Expected<Array> array = Array::create(type, shape);
  std::normal_distribution<double> normal;
  for (size_t element = 0, count = array ? array->size() : 0; element < count; ++element)
    array->set(element, isFloat(type) ? normal(generator) : 1);
  return array;
}

/// A sequence gets one item of `shape`, and a map one entry.
static Expected<Array> makeUpValue(const tensorc_port &port, ArrayRef<int64_t> shape,
                                   std::mt19937_64 &generator) {
  if (hasForm(&port, TENSORC_FORM_MAP))
    return Array::ofItems(TENSORC_MAP,
                          {llvm::cantFail(makeUpTensor(port.form.key_type, 1, generator)),
                           llvm::cantFail(makeUpTensor(port.type, 1, generator))});
  Expected<Array> tensor = makeUpTensor(port.type, shape, generator);
  if (tensor && hasForm(&port, TENSORC_FORM_SEQUENCE))
    return Array::ofItems(TENSORC_SEQUENCE, {std::move(*tensor)});
  return tensor;
}

Expected<std::vector<Array>> tensorc::completeInputs(Session &session, PortValues given,
                                                     DimSizes sizes) {
  auto shapes = chooseShapes(session, given, std::move(sizes));
  if (!shapes)
    return shapes.takeError();
  std::mt19937_64 generator;
  for (auto [index, port, shape] : llvm::enumerate(given.getPorts(), *shapes)) {
    if (given[index] || shape.type == TENSORC_NONE)
      continue;
    Expected<Array> array = makeUpValue(*port, ArrayRef(shape.shape, shape.rank), generator);
    if (!array)
      return array.takeError();
    llvm::cantFail(given.set(index, std::move(*array), ""));
  }
  return given.takeAll();
}

Expected<std::vector<Array>> tensorc::makeInputs(Session &session, const Invocation &command) {
  Ports ports = getInputs(session.getModel());
  Expected<DimSizes> sizes = readDimFlags(ports, command.flags.dims);
  if (!sizes)
    return sizes.takeError();
  Expected<PortValues> given = readInputFlags(ports, command.inputs, command.csv);
  if (!given)
    return given.takeError();
  auto inputs = completeInputs(session, std::move(*given), std::move(*sizes));
  if (!inputs)
    return makeError("{0}: {1}; --dim and --input choose the sizes", command.model,
                     llvm::toString(inputs.takeError()));
  return inputs;
}

std::string tensorc::formatArrays(ArrayRef<Array> arrays) {
  auto format = [](const Array &array) {
    return escapeControls(array.name) + ": " + array.formatType();
  };
  return arrays.empty() ? "none" : llvm::join(llvm::map_range(arrays, format), ", ");
}
