// tensorc-compile-server: runs many `tensorc compile` commands in one process. Starting a process
// and building ONNX's schemas would be a third of the time that a small random graph takes.
//
// Each line of input is a command's arguments, between tabs. Its status is a line of output.

#include "cli/CommandLine.h"
#include "llvm/ADT/StringExtras.h"

#include <iostream>

using namespace tensorc;

static ExitStatus compile(StringRef line) {
  std::vector<std::string> words = {"tensorc", "compile"};
  for (StringRef word : llvm::split(line, '\t'))
    words.push_back(word.str());
  auto pointers = llvm::map_to_vector(words, [](std::string &word) { return word.data(); });
  auto parsed = parseCommandLine(static_cast<int>(pointers.size()), pointers.data());
  if (const auto *status = std::get_if<ExitStatus>(&parsed))
    return *status;
  return execute(std::get<CompileCommand>(std::get<Command>(parsed)));
}

int main() {
  for (std::string line; std::getline(std::cin, line);)
    std::cout << static_cast<int>(compile(line)) << '\n' << std::flush;
}
