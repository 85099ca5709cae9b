// tensorc run

#include "cli/CommandLine.h"
#include "cli/Data/Csv.h"
#include "cli/Data/Npy.h"
#include "cli/Execute/Columns.h"
#include "cli/Execute/Inputs.h"
#include "cli/Execute/Variants.h"
#include "cli/Files.h"
#include "llvm/Support/FileSystem.h"

using namespace tensorc;

static void printElements(const Array &array, raw_ostream &os) {
  constexpr size_t edgeCount = 8;
  for (size_t index = 0; index < array.size(); ++index) {
    os << (index == 0 ? "  " : " ");
    if (index == edgeCount && array.size() > 2 * edgeCount) {
      os << "... ";
      index = array.size() - edgeCount;
    }
    os << array.formatElement(index) << (index + 1 == array.size() ? "\n" : "");
  }
}

static void printValue(const Array &value, const std::string &name) {
  constexpr size_t mostItems = 8;
  llvm::outs() << escapeControls(name) << ": " << value.formatType() << "\n";
  printElements(value, llvm::outs());
  for (auto [index, item] : llvm::enumerate(ArrayRef(value.items).take_front(mostItems)))
    printValue(item, name + "/" + value.getItemName(index));
  if (value.items.size() > mostItems)
    llvm::outs() << "...\n";
}

/// A tensor goes to `STEM.npy`, and the items of anything else to the folder `STEM`.
static Error saveValue(const Array &value, const std::string &stem) {
  if (!value.isContainer() && value.type != TENSORC_NONE)
    return writeFile(stem + ".npy", [&](raw_ostream &os) { printNpy(value, os); });
  for (auto [index, item] : llvm::enumerate(value.items))
    if (Error error = saveValue(item, stem + "/" + value.getItemName(index)))
      return error;
  return Error::success();
}

static Error showResults(ArrayRef<Array> results, StringRef folder) {
  FileNames names;
  for (const Array &result : results) {
    if (folder.empty() || result.type == TENSORC_NONE) {
      printValue(result, result.name);
      continue;
    }
    std::string stem = formatv("{0}/{1}", folder.rtrim('/'), names.add(result.name));
    if (Error error = saveValue(result, stem))
      return error;
    llvm::outs() << formatArrays(result) << " -> " << stem
                 << (result.isContainer() ? "/\n" : ".npy\n");
  }
  return Error::success();
}

static Expected<std::vector<Array>> readInputs(const tensorc_model &model,
                                               const RunCommand &command) {
  Expected<PortValues> given = readInputFlags(getInputs(model), command.inputs, command.csv);
  if (!given)
    return given.takeError();
  Expected<std::vector<Array>> inputs = given->takeAll();
  if (!inputs)
    return makeError("{0}; pass --input NAME=FILE", llvm::toString(inputs.takeError()));
  return inputs;
}

static Error run(Session &session, const RunCommand &command) {
  Expected<std::vector<Array>> inputs = readInputs(session.getModel(), command);
  if (!inputs)
    return inputs.takeError();
  if (Error error = session.run(*inputs).takeError())
    return prefixError(command.model, std::move(error));
  std::vector<Array> results = session.getResults();
  bool printsTable = command.outputDir.empty() && llvm::any_of(command.inputs, isCsvFileName);
  if (command.outputTable.empty() && !printsTable)
    return showResults(results, command.outputDir);
  return writeFileOrFail(command.outputTable.empty() ? "-" : command.outputTable,
                         [&](raw_ostream &os) { return printColumns(results, os); });
}

ExitStatus tensorc::execute(const RunCommand &command) {
  if (isLibrary(command.model) && !command.flags.spell().empty())
    return reportLateFlag(command.flags);
  Variants variants(command.model, command.flags, command.threads, command.seed);
  // A pipe can be read only once, and a table takes its shapes from the model.
  bool isRereadable = llvm::all_of(command.inputs, [](StringRef flag) {
    return !isCsvFileName(flag) && (llvm::sys::fs::is_regular_file(flag) ||
                                    llvm::sys::fs::is_regular_file(flag.split('=').second));
  });
  FailureOr<Session *> session =
      isRereadable
          ? variants.select([&](const tensorc_model &model) { return readInputs(model, command); })
          : variants.open();
  return failed(session) ? ExitStatus::Failure : toExitStatus(run(**session, command));
}
