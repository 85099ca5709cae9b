// tensorc inspect

#include "cli/CommandLine.h"
#include "cli/Driver/Compilation.h"
#include "cli/Driver/Frontends.h"
#include "cli/Execute/Inputs.h"
#include "cli/Execute/LibraryFile.h"
#include "cli/Explain/Flops.h"
#include "cli/Text.h"
#include "compiler/Emit/Forms.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/StringExtras.h"

using namespace tensorc;
namespace json = llvm::json;

namespace {
/// Gathers each fact in both of its forms, for people and for programs.
class Description {
public:
  void add(StringRef label, std::string text) {
    if (!text.empty())
      rows.push_back({label.str(), std::move(text)});
  }
  void set(StringLiteral key, json::Value value) { fields[key] = std::move(value); }
  void addText(StringLiteral key, StringRef text) {
    add(key, text.str());
    set(key, toJson(text));
  }
  void addPort(StringLiteral list, StringRef name, tensorc_type type, ArrayRef<Axis> axes,
               const tensorc_form &form, bool isRanked = true);

  void print(bool asJson) {
    clearProgress();
    if (asJson)
      printJson(llvm::outs(), std::move(fields));
    else
      printTable(llvm::outs(), "ll", foldSeries());
  }

private:
  using Rows = std::vector<std::vector<std::string>>;

  /// Ports of one type whose names differ only in a number that counts up, as a decoder's caches.
  struct Series {
    std::string before, after;
    uint64_t first = 0;
    SmallVector<size_t> rows;
  };

  void addPortRow(StringRef label, StringRef name, StringRef type);
  Rows foldSeries() const;

  Rows rows;
  std::vector<Series> series;
  json::Object fields{{"format_version", 1}, {"inputs", json::Array()}, {"outputs", json::Array()}};
};
} // namespace

void Description::addPortRow(StringRef label, StringRef name, StringRef type) {
  add(label, formatv("{0}: {1}", name, type));
  StringRef before = name.take_until(llvm::isDigit);
  StringRef digits = name.drop_front(before.size()).take_while(llvm::isDigit);
  uint64_t number = 0;
  if (digits.getAsInteger(10, number) || digits != std::to_string(number))
    return;
  std::string after = rows.back().back().substr(before.size() + digits.size());
  auto found = llvm::find_if(series, [&](const Series &each) {
    return each.first + each.rows.size() == number && each.before == before &&
           each.after == after && rows[each.rows.front()].front() == label;
  });
  if (found == series.end())
    found = series.insert(found, {before.str(), after, number, {}});
  found->rows.push_back(rows.size() - 1);
}

/// Gives a long series one row, such as `past.{0..29}.key`.
Description::Rows Description::foldSeries() const {
  constexpr size_t shortestFolded = 4;
  Rows folded = rows;
  for (const Series &each : series) {
    if (each.rows.size() < shortestFolded)
      continue;
    folded[each.rows.front()].back() = each.before + "{" + std::to_string(each.first) + ".." +
                                       std::to_string(each.first + each.rows.size() - 1) + "}" +
                                       each.after;
    for (size_t row : llvm::drop_begin(each.rows))
      folded[row].clear();
  }
  llvm::erase_if(folded, [](const auto &row) { return row.empty(); });
  return folded;
}

void Description::addPort(StringLiteral list, StringRef name, tensorc_type type,
                          ArrayRef<Axis> axes, const tensorc_form &form, bool isRanked) {
  json::Array shape;
  json::Object bounds;
  SmallVector<std::string> texts;
  for (const Axis &axis : axes) {
    if (axis.size >= 0) {
      shape.push_back(axis.size);
      texts.push_back(std::to_string(axis.size));
      continue;
    }
    shape.push_back(axis.name.empty() ? nullptr : toJson(axis.name));
    texts.push_back(axis.name.empty() ? "?" : axis.name);
    bool hasMax = axis.max != INT64_MAX;
    if (axis.min > 0 || hasMax) {
      bounds[toUtf8(texts.back())] =
          json::Array{axis.min, hasMax ? json::Value(axis.max) : nullptr};
      texts.back() += formatv("={0}..{1}", axis.min, hasMax ? std::to_string(axis.max) : "");
    }
  }
  addPortRow(list.drop_back(), name,
             formatPortType(type, form, isRanked ? llvm::join(texts, ", ") : "..."));
  json::Object port{{"name", toJson(name)},
                    {"type", tensorc_type_name(type)},
                    {"shape", std::move(shape)},
                    {"bounds", std::move(bounds)}};
  for (auto [key, isSet] : {std::pair{"sequence", (form.flags & TENSORC_FORM_SEQUENCE) != 0},
                            {"optional", form.flags & TENSORC_FORM_OPTIONAL},
                            {"default", form.flags & TENSORC_FORM_DEFAULT},
                            {"unranked", !isRanked}})
    if (isSet)
      port[key] = true;
  if (form.flags & TENSORC_FORM_MAP)
    port["key_type"] = tensorc_type_name(form.key_type);
  if (form.spare_axes > 0)
    port["spare_axes"] = form.spare_axes;
  fields.try_emplace(list, json::Array());
  fields.getArray(list)->push_back(std::move(port));
}

static void addPorts(Description &description, StringLiteral list, Ports ports) {
  for (const tensorc_port *port : ports) {
    auto axes = llvm::map_to_vector(getAxes(*port), [](const tensorc_axis &axis) {
      return Axis{axis.size, axis.name, axis.min, axis.max};
    });
    description.addPort(list, port->name, port->type, axes, tensorc_port_form(port));
  }
}

/// What a context holds depends on the inputs' sizes, so it is measured on a run.
static Error addContextMemory(Description &description, StringRef path, const DimSizes &sizes) {
  Expected<const tensorc_model *> loaded = loadLibrary(path);
  if (!loaded)
    return loaded.takeError();
  const tensorc_model &model = **loaded;
  Expected<Session> session = Session::create(model, /*threads=*/0, /*seed=*/0);
  if (!session)
    return session.takeError();
  auto inputs = completeInputs(*session, PortValues(getInputs(model), "input"), sizes);
  if (Error error = inputs ? session->run(*inputs).takeError() : inputs.takeError())
    return error;
  tensorc_context_info info = session->getInfo();
  description.add("arena", formatBytes(info.arena_bytes) + " for " + formatArrays(*inputs));
  description.set("arena_bytes", info.arena_bytes);
  description.set("arena_inputs", toJson(formatArrays(*inputs)));
  return Error::success();
}

static Error inspectLibrary(const InspectCommand &command, Description &description) {
  Expected<LibraryFile> file = LibraryFile::read(command.model);
  if (!file)
    return file.takeError();
  const tensorc_model &model = file->getModel();
  Expected<DimSizes> sizes = readDimFlags(getInputs(model), command.flags.dims);
  if (!sizes)
    return sizes.takeError();
  description.addText("library", command.model);
  description.addText("name", model.name);
  addPorts(description, "inputs", getInputs(model));
  addPorts(description, "outputs", getOutputs(model));
  addPorts(description, "states", Ports(model.states, model.state_count));
  description.addText("target", model.target);
  description.addText("cpus", model.cpus);
  description.addText("flags", model.flags);
  description.add("version",
                  formatv("tensorc {0}, ABI {1}", model.compiler_version, model.abi_version));
  description.set("version", toJson(model.compiler_version));
  description.set("abi_version", model.abi_version);
  description.add("weights", formatBytes(model.weight_bytes));
  description.set("weight_bytes", model.weight_bytes);
  if (Error error = addContextMemory(description, command.model, *sizes)) {
    description.add("arena", "unknown: " + llvm::toString(std::move(error)));
    description.set("arena_bytes", nullptr);
  }
  return Error::success();
}

static void addSignature(Description &description, const Signature &signature) {
  auto add = [&](StringLiteral list, StringRef name, const Port &port) {
    std::optional<int32_t> type = port.elementType ? getAbiType(port.elementType) : std::nullopt;
    description.addPort(list, name, type.value_or(0), port.axes, getAbiForm(port), port.isRanked);
  };
  if (signature.hasAdaptedPorts()) {
    for (const Port &port : signature.adaptedInputs)
      add("inputs", port.name, port);
    for (const Port &port : signature.adaptedOutputs)
      add("outputs", port.name, port);
    return;
  }
  for (auto [index, port] : llvm::enumerate(signature.inputs))
    if (llvm::none_of(signature.states, [at = static_cast<int64_t>(index)](const State &state) {
          return state.input == at || state.freshInput == at;
        }))
      add("inputs", port.name, port);
  for (auto [index, port] : llvm::enumerate(signature.outputs))
    if (!llvm::is_contained(llvm::map_range(signature.states, std::mem_fn(&State::output)),
                            static_cast<int64_t>(index)))
      add("outputs", port.name, port);
  for (const State &state : signature.states)
    add("states", state.name, signature.inputs[state.input]);
}

static void addContents(Description &description, const ModelSummary &summary) {
  description.add("parameters", formatv("{0} ({1})", formatCount(summary.parameterCount),
                                        formatBytes(summary.parameterBytes)));
  description.set("parameters", summary.parameterCount);
  description.set("parameter_bytes", summary.parameterBytes);

  json::Object counts;
  std::vector<std::pair<int64_t, StringRef>> commonestFirst;
  int64_t total = 0;
  for (const auto &[op, count] : summary.opCounts) {
    counts[toUtf8(op)] = count;
    commonestFirst.emplace_back(-count, op);
    total += count;
  }
  llvm::sort(commonestFirst);
  description.set("nodes", total);
  description.set("ops", std::move(counts));
  description.add("nodes", std::to_string(total));
  constexpr size_t lineWidth = 80;
  std::string line;
  for (auto [count, op] : commonestFirst) {
    if (line.size() + op.size() > lineWidth)
      description.add("", StringRef(std::exchange(line, "")).rtrim().str());
    line += formatv("{0} {1}, ", op, -count);
  }
  description.add("", StringRef(line).rtrim(", ").str());
}

static void addFlops(Description &description, ModuleOp module, const Signature &signature) {
  AxisSizes sizes = getExampleSizes(signature);
  Dim formula = countFlops(getModelFunction(module), Shapes(module));
  std::optional<int64_t> count =
      countFlops(getModelFunction(module), Shapes(module, sizes)).getConstant();
  description.set("flops", count);
  description.set("flops_formula", toJson(formula.str()));
  description.set("flops_sizes", toJson(formatSizes(sizes)));
  if (formula.isConstant() && count) {
    description.add("FLOPs", formatCount(*count));
    return;
  }
  description.add("FLOPs",
                  count ? formatCount(*count) + " at " + formatSizes(sizes) : "depend on data");
  if (constexpr size_t readableLength = 100; formula.str().size() <= readableLength)
    description.add("", formula.str());
}

/// A model that will not compile is still described; only one that cannot be read is a failure.
static LogicalResult inspectModel(const InspectCommand &command, Description &description) {
  std::vector<std::string> problems;
  Compilation compilation(command.model, command.flags);
  FailureOr<ModelSummary> summary = summarizeModel(command.model, compilation.getContext());
  if (failed(summary))
    return failure();
  compilation.getDiagnostics().divertErrors(problems);
  bool isImported = succeeded(compilation.load());
  Signature signature = isImported ? Signature::read(compilation.getModule()).value_or(Signature())
                                   : summary->declared;

  description.addText("model", command.model);
  description.addText("format", summary->format);
  description.addText("producer", summary->producer);
  addSignature(description, signature);
  addContents(description, *summary);
  bool compiles = isImported;
  if (compiles && compilation.isJustImported()) {
    compiles = succeeded(compilation.runThrough("batch"));
    if (compiles)
      addFlops(description, compilation.getModule(), signature);
  }
  compiles = compiles && succeeded(compilation.runThrough(getLastStageName()));
  description.add("compiles", compiles ? "yes" : "no");
  description.set("compiles", compiles);
  json::Array messages;
  for (StringRef problem : problems) {
    problem.consume_front(command.model + ": ");
    messages.push_back(toJson(problem));
    for (StringRef line : llvm::split(problem, '\n'))
      description.add("", line.str());
  }
  description.set("problems", std::move(messages));
  return success();
}

ExitStatus tensorc::execute(const InspectCommand &command) {
  Description description;
  if (isLibrary(command.model)) {
    CompileFlags flags = command.flags;
    flags.dims.clear();
    if (!flags.spell().empty())
      return reportLateFlag(flags);
    if (failed(reportError(inspectLibrary(command, description))))
      return ExitStatus::Failure;
  } else if (failed(inspectModel(command, description))) {
    return ExitStatus::Failure;
  }
  description.print(command.json);
  return ExitStatus::Success;
}
