// Zip and tar archives, compressed or not.
#pragma once

#include "cli/Console.h"

namespace tensorc {

/// Gives a member's contents to `receive`, a piece at a time.
using MemberReader = function_ref<Error(function_ref<void(StringRef piece)> receive)>;

/// Calls `visit` for each regular file in an archive. Links and folders are passed over.
Error forEachMember(StringRef archive, function_ref<Error(StringRef name, MemberReader)> visit);

/// Whether the name is that of an archive that may hold models.
bool isArchiveName(StringRef path);

/// Writes an archive's regular files under `folder`. A member that points outside it is an error.
Error unpackArchive(StringRef path, StringRef folder);

} // namespace tensorc
