// Gives a model's ports their values: from files, or made up.
#pragma once

#include "cli/Execute/CsvFlags.h"
#include "cli/Execute/Session.h"

#include <map>

namespace tensorc {

struct Invocation;

/// A value for each of a list of ports, where there is one.
class PortValues {
public:
  /// `role` is `input` or `output`.
  PortValues(Ports ports, StringRef role) : ports(ports), role(role), values(ports.size()) {}

  Ports getPorts() const { return ports; }
  /// How many of them have no default.
  size_t countRequired() const;
  std::optional<size_t> find(StringRef name) const;
  /// Gives `array` the port's name. `source` names the file for errors.
  Error set(size_t index, Array array, StringRef source);
  Error set(StringRef name, Array array, StringRef source);

  const std::optional<Array> &operator[](size_t index) const { return values[index]; }
  bool isEmpty() const;
  /// Fails, naming them, if some ports that need a value have none.
  Expected<std::vector<Array>> takeAll();

private:
  Ports ports;
  StringRef role;
  std::vector<std::optional<Array>> values;
};

/// Reads the files of `--input` flags. A CSV file without a name fills the inputs that are left.
Expected<PortValues> readInputFlags(Ports ports, ArrayRef<std::string> flags, const CsvFlags &csv);

using DimSizes = std::map<std::string, int64_t>;

/// The sizes that `--dim` flags pick, which must be single numbers for dimensions of `ports`.
Expected<DimSizes> readDimFlags(Ports ports, ArrayRef<std::string> flags);

/// Makes up the inputs that `given` lacks: floats are normal from a fixed seed, and other elements
/// are 1, which suits an index, a mask and a divisor. A dynamic axis gets its size from `sizes` or
/// from a given input, or else one that the model accepts.
Expected<std::vector<Array>> completeInputs(Session &session, PortValues given, DimSizes sizes);

/// The inputs to time a model on: those that the flags give, completed at the sizes of `--dim`.
Expected<std::vector<Array>> makeInputs(Session &session, const Invocation &command);

/// Such as `ids: int64[1, 32], mask: int64[1, 32]`.
std::string formatArrays(ArrayRef<Array> arrays);

} // namespace tensorc
