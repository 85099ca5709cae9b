// Finds the cases that `check` runs.
#pragma once

#include "cli/Console.h"

#include <string>
#include <vector>

namespace tensorc {

struct Case {
  /// The path below the folder that was searched, so that it is the same in every checkout.
  std::string name;
  /// A model, or an archive that holds cases. Empty for data sets that have lost their model.
  std::string path;
  /// Each is a folder of tensor files, or one .npz file.
  std::vector<std::string> dataSets;
};

/// The cases under folders, and those that are named directly, in a fixed order.
Expected<std::vector<Case>> findCases(ArrayRef<std::string> paths);

/// The paths of what a folder holds, but for hidden files, with numbers in their natural order.
Expected<std::vector<std::string>> listFolder(StringRef folder);

} // namespace tensorc
