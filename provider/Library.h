// A compiled model, loaded into this process.
#pragma once

#include "tensorc/tensorc.h"

#include <filesystem>
#include <memory>

namespace tensorc::provider {

/// It keeps its library loaded, and stays usable after the file is removed.
using Library = std::shared_ptr<const tensorc_model>;

/// Null if the file is missing or damaged.
Library openLibrary(const std::filesystem::path &path);

} // namespace tensorc::provider
