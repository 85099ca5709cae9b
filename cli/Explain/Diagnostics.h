// Turns MLIR's diagnostics and remarks into messages in the model's terms.
#pragma once

#include "cli/Console.h"
#include "mlir/IR/Diagnostics.h"

namespace tensorc {

/// Prints each diagnostic as `error: model.onnx: node 'name' (Op, opset 17): cause` while it lives.
class DiagnosticPrinter : ScopedDiagnosticHandler {
public:
  DiagnosticPrinter(MLIRContext &context, StringRef modelPath);

  void print(MessageKind kind, Location loc, StringRef text) const;

  /// From now on, errors and their notes are added to `errors` instead of being printed.
  void divertErrors(std::vector<std::string> &errors) { diverted = &errors; }

private:
  void handle(Diagnostic &diagnostic);
  std::string describe(Location loc, StringRef text) const;

  std::string modelPath;
  std::vector<std::string> *diverted = nullptr;
};

/// What a pass said that it optimised, or could not.
struct Remark {
  Location loc;
  bool isMissed;
  std::string pass;
  std::string text;
};

/// Turns remarks on, and hands each to `receive`.
void receiveRemarks(MLIRContext &context, std::function<void(Remark)> receive);

} // namespace tensorc
