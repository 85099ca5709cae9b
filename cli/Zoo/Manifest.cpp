#include "cli/Zoo/Manifest.h"

#include "cli/CommandLine.h"
#include "cli/Files.h"
#include "cli/Zoo/CaseResult.h"
#include "llvm/ADT/StringExtras.h"

#include <fnmatch.h>

using namespace tensorc;

/// Takes a leading blank off `text`, including the no-break space that word processors insert.
static bool consumeBlank(StringRef &text) {
  return text.consume_front(" ") || text.consume_front("\t") || text.consume_front("\xC2\xA0");
}

/// Parts a line at blanks outside quotes. A word that starts with `#` begins a comment.
static Expected<std::vector<std::string>> splitWords(StringRef line) {
  std::vector<std::string> words;
  while (!line.empty() && !line.starts_with("#")) {
    if (consumeBlank(line))
      continue;
    std::string &word = words.emplace_back();
    while (!line.empty() && !consumeBlank(line)) {
      char first = line.front();
      line = line.drop_front();
      if (first != '"' && first != '\'') {
        word += first;
        continue;
      }
      if (!line.contains(first))
        return makeError("the quote {0} is not closed", first);
      word += line.split(first).first;
      line = line.split(first).second;
    }
  }
  return words;
}

static Error validate(StringRef pattern, ArrayRef<std::string> flags) {
  if (pattern.starts_with("--"))
    return makeError("a line starts with a case's name or a pattern, not with '{0}'", pattern);
  if (!flags.empty() && !StringRef(flags.front()).starts_with("-"))
    return makeError("'{0}' is not a flag; a name that holds a space needs quotes", flags.front());
  CaseSettings settings;
  if (Error error = parseCaseSettings(flags, settings))
    return error;
  if (settings.expectedFailure.empty() || settings.expectedFailure == "any")
    return Error::success();
  if (std::optional<Status> status = parseStatus(settings.expectedFailure);
      status && isFailure(*status))
    return Error::success();
  return makeError("--xfail takes mismatch, unsupported, error, crash or timeout, not '{0}'",
                   settings.expectedFailure);
}

Expected<Manifest> Manifest::read(StringRef path) {
  Expected<std::string> text = readTextFile(path);
  if (!text)
    return text.takeError();
  Manifest manifest;
  for (int number = 0; StringRef line : llvm::split(*text, '\n')) {
    std::string place = formatv("{0}:{1}", path, ++number);
    Expected<std::vector<std::string>> words = splitWords(line.trim('\x1A'));
    if (!words)
      return prefixError(place, words.takeError());
    if (words->empty())
      continue;
    std::vector<std::string> flags(words->begin() + 1, words->end());
    if (flags.empty())
      flags = {"--xfail"};
    if (Error error = validate(words->front(), flags))
      return prefixError(place, std::move(error));
    StringRef pattern = StringRef(words->front()).rtrim('/');
    pattern.consume_front("./");
    manifest.lines.push_back({place, pattern.str(), std::move(flags)});
  }
  return manifest;
}

CaseSettings Manifest::apply(StringRef name, CaseSettings settings) {
  for (Line &line : lines) {
    // A folder's or an archive's name also matches the cases inside it.
    if (name != line.pattern &&
        fnmatch(line.pattern.c_str(), name.str().c_str(), FNM_LEADING_DIR) != 0)
      continue;
    line.isUsed = true;
    llvm::cantFail(parseCaseSettings(line.flags, settings));
  }
  return settings;
}

void Manifest::warnOfUnusedLines() const {
  for (const Line &line : lines)
    if (!line.isUsed)
      printMessage(MessageKind::Warning, line.place + ": '" + line.pattern + "' matches no case");
}
