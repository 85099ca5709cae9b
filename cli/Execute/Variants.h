// Compiles a model for the inputs that it is given, where its declarations do not fit those.
#pragma once

#include "cli/Execute/Session.h"

#include <map>

namespace tensorc {

class Variants {
public:
  /// `path` may also be a library, which has no variants.
  Variants(StringRef path, CompileFlags flags, int64_t threads, uint64_t seed);
  ~Variants();

  /// Finds a value for each of a model's inputs. It may be called several times.
  using Reader = function_ref<Expected<std::vector<Array>>(const tensorc_model &)>;

  /// The model as `compile` makes it, unless `--shape` would make it take inputs that it otherwise
  /// does not: ones of an undeclared rank, ones that replace a default, or ones whose axes share a
  /// name and differ. Failure has been printed.
  FailureOr<Session *> select(Reader read);
  /// The same without inputs to go by.
  FailureOr<Session *> open(ArrayRef<std::string> shapes = {});

private:
  class Declared;

  std::string path;
  CompileFlags flags;
  int64_t threads;
  uint64_t seed;
  /// Null unless the file is an ONNX model that can be read.
  std::unique_ptr<Declared> declared;
  std::map<std::vector<std::string>, Session> sessions;
};

} // namespace tensorc
