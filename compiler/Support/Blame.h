// Which part of the model the compiler is working on, for the report of an internal error.
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/IR/Location.h"

#include <optional>
#include <utility>

namespace tensorc {

/// Blames `loc` for any crash while it lives. A crash runs no destructors, so the blame stays.
class Blame {
public:
  explicit Blame(Location loc) : outer(std::exchange(current, loc)) {}
  ~Blame() { current = outer; }
  Blame(const Blame &) = delete;
  Blame &operator=(const Blame &) = delete;

  static std::optional<Location> get() { return current; }

private:
  static inline thread_local std::optional<Location> current;
  std::optional<Location> outer;
};

} // namespace tensorc
