#include "cli/CommandLine.h"

#include "cli/Driver/MappingFlags.h"
#include "cli/Driver/ShapeFlags.h"
#include "compiler/Emit/Emit.h"
#include "compiler/Pipeline.h"
#include "llvm/ADT/StringExtras.h"

#include <CLI/CLI.hpp>

#include <cmath>

using namespace tensorc;

using Receiver = std::function<void(const std::string &)>;

/// A flag that takes one value and may be repeated. `receive` sees them in the order given.
static CLI::Option *addRepeated(CLI::App &app, const char *flag, const char *form, const char *help,
                                const Receiver &receive) {
  return app.add_option_function<std::string>(flag, receive, help)
      ->type_name(form)
      ->trigger_on_parse();
}

static Receiver appendTo(std::vector<std::string> &list) {
  return [&list](const std::string &value) { list.push_back(value); };
}

static void appendAfterComma(std::string &list, const std::string &value) {
  list += (list.empty() ? "" : ",") + value;
}

static CLI::Validator isAtLeast(double least) {
  auto check = [least](const std::string &text) -> std::string {
    double value = 0;
    if (llvm::to_float(text, value) && std::isfinite(value) && value >= least)
      return "";
    return formatv("'{0}' is not a number of at least {1}", text, llvm::format("%g", least));
  };
  return {check, ""};
}

static CLI::Validator isParsedBy(Error (*parse)(StringRef, ImportOptions &)) {
  auto check = [parse](const std::string &text) {
    ImportOptions ignored;
    return llvm::toString(parse(text, ignored));
  };
  return {check, ""};
}

static void addModelFlags(CLI::App &app, CompileFlags &flags) {
  app.option_defaults()->group("Changing the model");
  addRepeated(app, "--dim", "NAME=N|MIN..MAX", "Pin or bound a named dimension",
              appendTo(flags.dims))
      ->check(isParsedBy(parseDimFlag));
  addRepeated(app, "--shape", "INPUT=D,D,...", "Replace an input's shape: numbers, names or ?",
              appendTo(flags.shapes))
      ->check(isParsedBy(parseShapeFlag));
  addRepeated(app, "--output", "TENSOR", "Make any tensor an output, and drop those not named",
              appendTo(flags.outputs));
  app.add_flag("--stateful", flags.stateful, "Keep a decoder's cache in the context, between runs");
  app.add_flag("--last-logits", flags.lastLogits, "Compute logits for the last position alone");
  auto listsAxes = [](const std::string &text) {
    return llvm::toString(parseAxesFlag(text).takeError());
  };
  addRepeated(app, "--batch", "all|INPUT[=AXIS],...",
              "Turn an axis of size 1 into the dimension 'batch'",
              [&flags](const std::string &value) { appendAfterComma(flags.batch, value); })
      ->check(listsAxes);
  addRepeated(app, "--vmap", "all|INPUT[=AXIS],...",
              "Map the model over a new axis; repeat to nest",
              [&flags](const std::string &value) { flags.vmaps.push_back({value}); })
      ->check(listsAxes);
  auto placeOutputs = [&flags](const std::string &value) {
    if (flags.vmaps.empty() && flags.batch.empty())
      throw CLI::ValidationError("--vmap-out must follow a --vmap or --batch");
    appendAfterComma(flags.vmaps.empty() ? flags.batchOutputs : flags.vmaps.back().outputs, value);
  };
  addRepeated(app, "--vmap-out", "OUTPUT=AXIS,...", "Where outputs get the axis of the flag before",
              placeOutputs)
      ->check(listsAxes);
}

static void addCompileFlags(CLI::App &app, CompileFlags &flags) {
  addModelFlags(app, flags);

  app.option_defaults()->group("Generating code");
  app.add_option("--target", flags.triple,
                 "Such as x86_64-windows or wasm32; by default this machine's")
      ->type_name("TRIPLE");
  addRepeated(app, "--cpu", "all|CPU,...",
              "By default this machine's; with several, the library picks",
              [&flags](const std::string &value) {
                for (StringRef cpu : llvm::split(value, ','))
                  flags.cpus.push_back(cpu.trim().str());
              });
  app.add_option("--quantize", flags.quantize,
                 "Round float weights, and activations as the model runs")
      ->type_name("TYPE")
      ->check(CLI::IsMember({"int8", "int4"}));
  app.add_option("--precision", flags.precision, "Multiply weights in this type, if the CPU can")
      ->type_name("TYPE")
      ->check(CLI::IsMember({"f32", "bf16", "f16"}));
  app.add_flag("--strict-math", flags.strictMath, "No Winograd, no reordered floating-point sums");
  app.add_option("--schedules", flags.schedules, "Use the schedules that `tune` wrote there")
      ->type_name("FILE");
  app.add_flag("--no-raise", flags.noRaise, "Leave loops as they are");

  app.option_defaults()->group("Looking inside");
  CLI::Option *dumpDir =
      app.add_option("--dump-dir", flags.dumpDir, "Write each stage's MLIR and index.html there")
          ->type_name("DIR");
  app.add_flag("--dump-passes", flags.dumpPasses, "Write a file after each pass too")
      ->needs(dumpDir);
  app.add_flag("--remarks", flags.remarks, "Say what was optimised, what was not, and why");
  app.add_flag("--verify", flags.verify, "Verify the IR after each pass")
      ->envname("TENSORC_VERIFY");
  app.add_flag("--timing", flags.timing)->group("");
  app.add_flag_callback("-v,--verbose", enableVerboseLog, "Log each step with its time");
}

static void addThreadsFlag(CLI::App &app, int64_t &threads) {
  app.add_option("--threads", threads, "Threads for a run; by default the CPUs that are allowed")
      ->type_name("N")
      ->check(isAtLeast(0));
}

static void addFlags(CLI::App &app, CompileCommand &command) {
  std::vector<std::string> stages = {"import"};
  for (const Stage &stage : getStages())
    stages.push_back(stage.name.str());
  app.add_option("MODEL", command.model, "An .onnx, .onnxtxt, .xml or .mlir file")->required();
  app.add_option("-o", command.output, "By default ./libNAME.so; NAME.h is written beside it")
      ->type_name("PATH");
  app.add_option("--emit", command.emit, "What to write; by default as PATH's ending says")
      ->type_name("KIND")
      ->check(CLI::IsMember({"shared", "static", "object", "asm", "llvm", "mlir"}));
  app.add_option("--name", command.name, "The prefix of symbols; by default the model's file name")
      ->type_name("NAME");
  app.add_option("--stop-after", command.stopAfter, "Write that stage's MLIR, with weights")
      ->type_name("STAGE")
      ->check(CLI::IsMember(stages));
  CLI::Option *inputs =
      addRepeated(app, "-i,--input", "[NAME=]FILE",
                  "Measure --quantize on this input, not a seeded one", appendTo(command.inputs));
  addCompileFlags(app, command.flags);
  inputs->needs("--quantize");
}

static void addInvocationFlags(CLI::App &app, Invocation &command) {
  app.add_option("MODEL", command.model, "A model, or a compiled shared library")->required();
  addRepeated(app, "-i,--input", "[NAME=]FILE", "A .npy, .pb, .npz or .csv file",
              appendTo(command.inputs));
  addRepeated(app, "--columns", "[INPUT=]NAME,...",
              "The columns of a .csv file that an input takes", appendTo(command.csv.columns));
  app.add_option("--decimal", command.csv.decimalMark, "The decimal mark of a .csv file")
      ->type_name("MARK")
      ->check(CLI::IsMember({".", ","}));
  addThreadsFlag(app, command.threads);
  app.add_option("--seed", command.seed, "Seeds random operators")->type_name("N");
}

static void addFlags(CLI::App &app, RunCommand &command) {
  addInvocationFlags(app, command);
  CLI::Option *folder =
      app.add_option("--output-dir", command.outputDir, "Write each output there, as NAME.npy")
          ->type_name("DIR");
  app.add_option("-o", command.outputTable, "Write the outputs as the columns of a CSV file")
      ->type_name("FILE")
      ->excludes(folder);
  addCompileFlags(app, command.flags);
}

static void addFlags(CLI::App &app, BenchCommand &command) {
  addInvocationFlags(app, command);
  CLI::Option *seconds = app.add_option("--seconds", command.seconds, "How long to measure")
                             ->type_name("S")
                             ->capture_default_str()
                             ->check(isAtLeast(0));
  app.add_option("--runs", command.runs, "Measure this many runs instead")
      ->type_name("N")
      ->check(isAtLeast(1))
      ->excludes(seconds);
  app.add_flag("--profile", command.profile, "Show the time of each kernel and operator");
  app.add_option("--trace", command.trace, "Also write one run as a Chrome trace")
      ->type_name("FILE");
  app.add_flag("--json", command.json, "Print JSON");
  addCompileFlags(app, command.flags);
  app.get_option("--dim")->type_name("NAME=N")->description("The size to run at; pins nothing");
}

static void addFlags(CLI::App &app, TuneCommand &command) {
  addInvocationFlags(app, command);
  app.get_option("MODEL")->description("A model");
  app.add_option("-o", command.output, "By default ./NAME.schedules.json")->type_name("FILE");
  app.add_option("--seconds", command.seconds, "How long to search")
      ->type_name("S")
      ->capture_default_str()
      ->check(isAtLeast(0));
  app.add_flag("--pin", command.pinsDims, "Tune the model that `compile` makes with these --dim");
  addCompileFlags(app, command.flags);
  app.get_option("--dim")->type_name("NAME=N")->description("The size to run at");
  app.remove_option(app.get_option("--schedules"));
}

static void addCaseFlags(CLI::App &app, CaseSettings &settings) {
  app.add_option("--rtol", settings.rtol, "The tolerance relative to the expected value")
      ->type_name("X")
      ->capture_default_str()
      ->check(isAtLeast(0));
  app.add_option("--atol", settings.atol, "The absolute tolerance, added to the relative one")
      ->type_name("X")
      ->capture_default_str()
      ->check(isAtLeast(0));
  app.add_option("--cosine", settings.cosine, "Judge each float output by its cosine instead")
      ->type_name("MIN")
      ->check(isAtLeast(0))
      ->check(CLI::Range(0.0, 1.0).description(""));
  app.add_option("--timeout", settings.timeoutSeconds, "Seconds for each case")
      ->type_name("S")
      ->capture_default_str()
      ->check(isAtLeast(0.001));
  addThreadsFlag(app, settings.threads);
  addCompileFlags(app, settings.flags);
}

static void addFlags(CLI::App &app, CheckCommand &command) {
  auto addFile = [&](const char *flag, std::string &path, const char *help) {
    return app.add_option(flag, path, help)->type_name("FILE");
  };
  auto setShard = [&command](const std::string &value) {
    auto [index, count] = StringRef(value).split('/');
    if (index.getAsInteger(10, command.shardIndex) || count.getAsInteger(10, command.shardCount) ||
        command.shardIndex < 1 || command.shardIndex > command.shardCount)
      throw CLI::ValidationError("--shard", "'" + value + "' is not I/N with I from 1 to N");
  };
  app.add_option("PATH", command.paths, "Folders to search, .tar.gz archives, or models")
      ->required();
  app.add_option("-j,--jobs", command.jobs, "Cases to run at once")
      ->type_name("N")
      ->check(isAtLeast(1));
  addRepeated(app, "--shard", "I/N", "Run only the Ith of N parts, counting from 1", setShard);
  addFile("--expect", command.manifest, "A manifest of flags, tolerances and known failures");
  addFile("--junit", command.junit, "Write a JUnit report");
  addFile("--json", command.json, "Write a JSON report");
  addFile("--html", command.html, "Write an HTML report");
  CLI::Option *baseline = addFile("--baseline", command.baseline,
                                  "Fail only on what is worse than in this JSON report");
  app.add_option_function<double>(
         "--max-slowdown", [&command](double factor) { command.maxSlowdown = factor; },
         "A run this many times slower than the baseline's is a regression too")
      ->type_name("X")
      ->check(isAtLeast(1))
      ->needs(baseline);
  app.add_flag("--bisect", command.bisect, "On a mismatch, find the first node that is wrong");
  app.add_option("--bisect-dir", command.bisectDir, "Where --bisect writes its small models")
      ->type_name("DIR")
      ->capture_default_str();
  addCaseFlags(app, command.settings);
}

static void addFlags(CLI::App &app, InspectCommand &command) {
  app.add_option("MODEL", command.model, "A model, or a compiled shared library")->required();
  app.add_flag("--json", command.json, "Print JSON");
  addCompileFlags(app, command.flags);
}

static void addFlags(CLI::App &app, OpsCommand &command) {
  app.add_flag("--json", command.json, "Print JSON");
}

template <typename Subcommand>
static void addCommand(CLI::App &app, const char *name, const char *help, Command &chosen) {
  auto command = std::make_shared<Subcommand>();
  CLI::App *subcommand = app.add_subcommand(name, help);
  addFlags(*subcommand, *command);
  subcommand->callback([command, &chosen] { chosen = *command; });
}

std::variant<Command, ExitStatus> tensorc::parseCommandLine(int argc, char **argv) {
  CLI::App app("Compiles ONNX and OpenVINO models to native libraries.", "tensorc");
  app.get_formatter()->column_width(34);
  app.set_version_flag("--version", "tensorc " + getVersion().str());
  app.require_subcommand(0, 1);
  Command command;
  addCommand<CompileCommand>(app, "compile", "Compile a model to a library and a header", command);
  addCommand<RunCommand>(app, "run", "Run a model or a library on tensors in files", command);
  addCommand<BenchCommand>(app, "bench", "Time a model or a library", command);
  addCommand<TuneCommand>(app, "tune", "Search for faster schedules of a model's kernels", command);
  addCommand<CheckCommand>(app, "check", "Compare models' results with stored ones", command);
  addCommand<InspectCommand>(app, "inspect", "Describe a model or a library", command);
  addCommand<OpsCommand>(app, "ops", "List the supported operators", command);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success &request) {
    app.exit(request);
    return ExitStatus::Success;
  } catch (const CLI::Error &error) {
    ExitStatus status = reportUsage(error.what());
    std::vector<CLI::App *> chosen = app.get_subcommands();
    std::string name = chosen.empty() ? "" : " " + chosen.front()->get_name();
    printMessage(MessageKind::Note, "`tensorc" + name + " --help` lists what is accepted");
    return status;
  }
  if (app.get_subcommands().empty()) {
    llvm::errs() << app.help();
    return ExitStatus::Usage;
  }
  return command;
}

Error tensorc::parseCaseSettings(ArrayRef<std::string> words, CaseSettings &settings) {
  CLI::App app;
  app.set_help_flag();
  app.add_flag("--skip", settings.skip);
  app.add_flag("--xfail{any}", settings.expectedFailure);
  app.add_option("--reason", settings.reason);
  addCaseFlags(app, settings);
  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
  } catch (const CLI::Error &error) {
    return makeError("{0}", error.what());
  }
  return Error::success();
}

ExitStatus tensorc::reportUsage(const Twine &text) {
  printMessage(MessageKind::Error, text);
  return ExitStatus::Usage;
}

ExitStatus tensorc::reportLateFlag(const CompileFlags &flags) {
  return reportUsage(flags.spell().front() + " applies to a model, not to a compiled library");
}
