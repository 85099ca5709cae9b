#include "cli/Console.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/WithColor.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <chrono>
#include <cmath>

using namespace tensorc;

static std::unique_ptr<spdlog::logger> verboseLog;
static bool isProgressShown = false;
static std::string progressBar;
static bool arePlain = false;

std::string tensorc::escapeControls(StringRef text) {
  std::string escaped;
  for (unsigned char c : text) {
    if (c < ' ' || c == 0x7F)
      escaped += "\\x" + llvm::utohexstr(c, /*LowerCase=*/true, /*Width=*/2);
    else
      escaped += static_cast<char>(c);
  }
  return escaped;
}

static raw_ostream &printLabel(MessageKind kind) {
  switch (kind) {
  case MessageKind::Error:
    return llvm::WithColor::error(llvm::errs(), "", arePlain);
  case MessageKind::Warning:
    return llvm::WithColor::warning(llvm::errs(), "", arePlain);
  case MessageKind::Note:
    return llvm::WithColor::note(llvm::errs(), "", arePlain);
  case MessageKind::Remark:
    return llvm::WithColor::remark(llvm::errs(), "", arePlain);
  }
  llvm_unreachable("unknown kind of message");
}

void tensorc::printMessage(MessageKind kind, const Twine &text) {
  clearProgress();
  llvm::outs().flush();
  printLabel(kind) << escapeControls(text.str()) + "\n";
}

LogicalResult tensorc::reportError(const Twine &text) {
  printMessage(MessageKind::Error, text);
  return failure();
}

LogicalResult tensorc::reportError(Error error) {
  LogicalResult result = success();
  llvm::handleAllErrors(std::move(error), [&](const llvm::ErrorInfoBase &each) {
    result = reportError(each.message());
  });
  return result;
}

Error tensorc::prefixError(const Twine &subject, Error error) {
  if (!error)
    return error;
  return llvm::createStringError(subject + ": " + llvm::toString(std::move(error)));
}

void tensorc::showProgress(const Twine &activity) {
  std::string line = escapeControls(activity.str());
  if (verboseLog) {
    verboseLog->log(spdlog::level::info, spdlog::string_view_t(line));
    return;
  }
  if (arePlain || !llvm::sys::Process::StandardErrHasColors())
    return;
  static const auto start = std::chrono::steady_clock::now();
  if (auto seconds = (std::chrono::steady_clock::now() - start) / std::chrono::seconds(1))
    line += " (after " + std::to_string(seconds) + " s)";
  // Wrapping is turned off for this line, so that a carriage return reaches its start.
  llvm::errs() << "\r\033[K\033[?7l" + progressBar + line + "\033[?7h";
  isProgressShown = true;
}

void tensorc::setProgressShare(double share) {
  constexpr size_t width = 20;
  progressBar = "[" + std::string(std::lround(share * width), '#');
  progressBar.resize(1 + width, '.');
  progressBar += "] ";
}

void tensorc::clearProgress() {
  if (std::exchange(isProgressShown, false))
    llvm::errs() << "\r\033[K";
}

void tensorc::enableVerboseLog() {
  verboseLog = std::make_unique<spdlog::logger>("tensorc",
                                                std::make_shared<spdlog::sinks::stderr_sink_st>());
  verboseLog->set_pattern("[%T.%e] %v");
}

void tensorc::usePlainMessages() {
  arePlain = true;
  isProgressShown = false;
}
