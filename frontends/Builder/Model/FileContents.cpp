#include "frontends/Builder/Model/FileContents.h"

#include "compiler/Support/Limits.h"
#include "llvm/Support/ConvertUTF.h"

#include <algorithm>

using namespace tensorc;
using llvm::createStringError;

llvm::Error tensorc::requireData(StringRef contents) {
  if (contents.empty())
    return createStringError("the file is empty");
  if (contents.starts_with("version https://git-lfs"))
    return createStringError("this is a Git LFS pointer; `git lfs pull` fetches the file");
  return llvm::Error::success();
}

std::string tensorc::decodeText(StringRef contents) {
  ArrayRef<char> bytes(contents.data(), contents.size());
  std::string text;
  if (!llvm::hasUTF16ByteOrderMark(bytes) || !llvm::convertUTF16ToUTF8String(bytes, text)) {
    contents.consume_front("\xEF\xBB\xBF");
    text = contents;
  }
  if (StringRef(text).contains('\n'))
    std::erase(text, '\r');
  else
    std::ranges::replace(text, '\r', '\n');
  return text;
}

/// What follows the string that `text` is inside of.
static StringRef skipString(StringRef text) {
  while (!text.empty() && !text.consume_front("\""))
    text = text.substr(text.front() == '\\' ? 2 : 1);
  return text;
}

llvm::Error tensorc::checkBracketNesting(StringRef text, StringRef comment) {
  for (int64_t depth = 0; !text.empty();) {
    if (!comment.empty() && text.starts_with(comment)) {
      text = text.split('\n').second;
      continue;
    }
    if (text.consume_front("->") || text.consume_front("=>") || text.consume_front("<=") ||
        text.consume_front(">="))
      continue;
    char next = text.front();
    text = next == '"' ? skipString(text.drop_front()) : text.drop_front();
    if (StringRef(")]}>").contains(next))
      depth = std::max<int64_t>(depth - 1, 0);
    else if (StringRef("([{<").contains(next) && ++depth > limits::bracketNesting)
      return createStringError("brackets are nested more than " + Twine(limits::bracketNesting) +
                               " deep");
  }
  return llvm::Error::success();
}
