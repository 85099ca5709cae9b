// Runs a library for another platform under Wine, Node, QEMU or musl's loader.
#pragma once

#include "cli/Execute/LibraryFile.h"

namespace tensorc {

struct Platform;

/// An error that says what is missing, if nothing on this machine runs code for `triple`. One that
/// is not a target at all is left for the compiler to report.
Error checkRunnable(StringRef triple);

/// A model whose functions pass each call on to a server (runtime/serve/protocol.h), which lasts as
/// long as this process. It has one context at a time, and takes dense tensors.
Expected<const tensorc_model *> loadRemotely(StringRef path, LibraryFile file,
                                             const Platform &platform);

} // namespace tensorc
