#include "cli/Driver/CompileFlags.h"

#include "llvm/ADT/StringExtras.h"

using namespace tensorc;

std::vector<std::string> CompileFlags::spell() const {
  std::vector<std::string> words;
  auto add = [&](const char *flag, llvm::ArrayRef<std::string> values) {
    for (const std::string &value : values)
      if (!value.empty())
        words.insert(words.end(), {flag, value});
  };
  add("--dim", dims);
  add("--shape", shapes);
  add("--output", outputs);
  if (stateful)
    words.emplace_back("--stateful");
  if (lastLogits)
    words.emplace_back("--last-logits");
  add("--batch", batch);
  add("--vmap-out", batchOutputs);
  for (const Vmap &vmap : vmaps) {
    add("--vmap", vmap.inputs);
    add("--vmap-out", vmap.outputs);
  }
  add("--target", triple);
  add("--cpu", llvm::join(cpus, ","));
  add("--quantize", quantize);
  add("--precision", precision);
  add("--schedules", schedules);
  if (strictMath)
    words.emplace_back("--strict-math");
  if (noRaise)
    words.emplace_back("--no-raise");
  return words;
}
