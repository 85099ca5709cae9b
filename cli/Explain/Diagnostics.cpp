#include "cli/Explain/Diagnostics.h"

#include "cli/Explain/Locations.h"
#include "mlir/IR/Remarks.h"

using namespace tensorc;

DiagnosticPrinter::DiagnosticPrinter(MLIRContext &context, StringRef modelPath)
    : ScopedDiagnosticHandler(&context), modelPath(modelPath) {
  context.printOpOnDiagnostic(false);
  setHandler([this](Diagnostic &diagnostic) { handle(diagnostic); });
}

std::string DiagnosticPrinter::describe(Location loc, StringRef text) const {
  if (std::string nodes = describeNodes(loc); !nodes.empty())
    return formatv("{0}: {1}: {2}", modelPath, nodes, text);
  auto position = loc->findInstanceOf<FileLineColLoc>();
  if (!position || position.getLine() == 0) // A front end may have named the file already.
    return text.starts_with(modelPath + ":") ? text.str() : modelPath + ": " + text.str();
  return formatv("{0}:{1}:{2}: {3}", position.getFilename().strref(), position.getLine(),
                 position.getColumn(), text);
}

void DiagnosticPrinter::print(MessageKind kind, Location loc, StringRef text) const {
  printMessage(kind, describe(loc, text));
}

static MessageKind getKind(DiagnosticSeverity severity) {
  switch (severity) {
  case DiagnosticSeverity::Error:
    return MessageKind::Error;
  case DiagnosticSeverity::Warning:
    return MessageKind::Warning;
  case DiagnosticSeverity::Note:
    return MessageKind::Note;
  case DiagnosticSeverity::Remark:
    return MessageKind::Remark;
  }
  llvm_unreachable("unknown severity");
}

void DiagnosticPrinter::handle(Diagnostic &diagnostic) {
  Location loc = diagnostic.getLocation();
  MessageKind kind = getKind(diagnostic.getSeverity());
  bool isDiverted = diverted && kind == MessageKind::Error;
  if (isDiverted)
    diverted->push_back(escapeControls(describe(loc, diagnostic.str())));
  else
    print(kind, loc, diagnostic.str());

  for (Diagnostic &note : diagnostic.getNotes()) {
    std::string text =
        note.getLocation() == loc ? note.str() : describe(note.getLocation(), note.str());
    if (isDiverted)
      diverted->back() += "\n  " + escapeControls(text);
    else
      printMessage(MessageKind::Note, text);
  }
}

namespace {
struct RemarkForwarder : remark::detail::MLIRRemarkStreamerBase {
  explicit RemarkForwarder(std::function<void(Remark)> receive) : receive(std::move(receive)) {}

  void streamOptimizationRemark(const remark::detail::Remark &remark) override {
    auto parts = llvm::map_range(remark.getArgs(), [](const auto &part) { return part.val; });
    receive({.loc = remark.getLocation(),
             .isMissed = remark.getRemarkType() != llvm::remarks::Type::Passed &&
                         remark.getRemarkType() != llvm::remarks::Type::Analysis,
             .pass = remark.getRemarkName().str(),
             .text = llvm::join(parts, " ")});
  }

  std::function<void(Remark)> receive;
};
} // namespace

void tensorc::receiveRemarks(MLIRContext &context, std::function<void(Remark)> receive) {
  remark::RemarkCategories everything{
      .all = ".*", .passed = "", .missed = "", .analysis = "", .failed = ""};
  [[maybe_unused]] LogicalResult enabled = remark::enableOptimizationRemarks(
      context, std::make_unique<RemarkForwarder>(std::move(receive)),
      std::make_unique<remark::RemarkEmittingPolicyAll>(), everything);
  assert(succeeded(enabled) && "the categories are valid patterns");
}
