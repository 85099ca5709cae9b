// tensorc ops

#include "cli/Commands.h"
#include "cli/Text.h"
#include "frontends/Onnx/Importer.h"
#include "frontends/OpenVino/Importer.h"

using namespace tensorc;

ExitStatus tensorc::execute(const OpsCommand &command) {
  llvm::json::Array entries;
  std::vector<std::vector<std::string>> rows = {{"DOMAIN", "OPERATOR", "FROM OPSET"}};
  std::vector<SupportedOp> ops = listOnnxOps();
  for (const auto &[name, since] : listOpenVinoOps())
    ops.push_back({"openvino", name, since});
  for (const SupportedOp &op : ops) {
    std::string domain = op.domain.empty() ? "ai.onnx" : op.domain;
    entries.push_back(llvm::json::Object{
        {"domain", domain}, {"name", op.name}, {"since", op.since}, {"expanded", op.isExpanded}});
    rows.push_back({domain, op.name, std::to_string(op.since),
                    op.isExpanded ? "through its function body" : ""});
  }
  if (command.json)
    printJson(llvm::outs(), llvm::json::Object{{"format_version", 1}, {"ops", std::move(entries)}});
  else
    printTable(llvm::outs(), "llrl", rows);
  return ExitStatus::Success;
}
