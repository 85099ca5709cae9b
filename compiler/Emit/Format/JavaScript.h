// What JavaScript needs in order to call a model: the files of runtime/web, filled in.
#pragma once

#include "compiler/Emit/Interface.h"

namespace tensorc {

/// The JSON from which the loader learns about a model.
std::string describeForLoader(const Interface &interface, uint64_t weightsAddress);

/// The text of NAME.mjs, which by default loads the file of this name beside it.
std::string printLoader(StringRef fileName);
/// The text of NAME.d.mts.
std::string printTypes(const Interface &interface);
/// Whether `text` starts as either of those does.
bool isPrintedJavaScript(StringRef text);

} // namespace tensorc
