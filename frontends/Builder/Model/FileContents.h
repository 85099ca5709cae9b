// What is checked of any file before its format is. No message names the file.
#pragma once

#include "compiler/Support/Llvm.h"
#include "llvm/Support/Error.h"

#include <string>

namespace tensorc {

/// Fails for an empty file and for a Git LFS pointer.
llvm::Error requireData(StringRef contents);

/// The text as UTF-8 with `\n` at the ends of lines, whatever an editor saved.
std::string decodeText(StringRef contents);

/// Fails if brackets nest so deeply that a recursive parser would run out of stack. Strings in
/// double quotes do not count, nor does the rest of a line from `comment` on.
llvm::Error checkBracketNesting(StringRef text, StringRef comment = "");

} // namespace tensorc
