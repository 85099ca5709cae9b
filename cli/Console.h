// Messages for the person who runs the command. All go to standard error.
#pragma once

#include "compiler/Support/Llvm.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/FormatVariadic.h"

namespace tensorc {

using llvm::Error;
using llvm::Expected;
using llvm::formatv;

enum class MessageKind { Error, Warning, Note, Remark };

/// Prints `error: text` or the like. Control characters, which a model's names may hold, are
/// escaped.
void printMessage(MessageKind kind, const Twine &text);

/// Prints the message and returns failure.
LogicalResult reportError(const Twine &text);
/// Does the same if there is an error, and otherwise returns success.
LogicalResult reportError(Error error);

/// An error whose message is made as by `formatv`.
template <typename... Values>
Error makeError(const char *format, Values &&...values) {
  return llvm::createStringError(formatv(format, std::forward<Values>(values)...).str());
}

/// Puts `subject: ` before the message of `error`, if there is one.
Error prefixError(const Twine &subject, Error error);

/// `text` with each control character written as `\xNN`.
std::string escapeControls(StringRef text);

/// Says what is being done: in one line that the next replaces on a terminal, in a log with times
/// after `enableVerboseLog`, and otherwise not at all.
void showProgress(const Twine &activity);
/// From now on, that line starts with a bar that is filled to this share.
void setProgressShare(double share);
void clearProgress();
void enableVerboseLog();

/// No colours and no progress line from now on, as standard error has been sent to a file.
void usePlainMessages();

} // namespace tensorc
