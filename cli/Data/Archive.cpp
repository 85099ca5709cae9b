#include "cli/Data/Archive.h"

#include "cli/Files.h"
#include "cli/Text.h"
#include "compiler/Support/Limits.h"
#include "llvm/ADT/StringExtras.h"

#include <archive.h>
#include <archive_entry.h>

#include <clocale>

using namespace tensorc;

static Error getError(archive *reader) {
  const char *cause = archive_error_string(reader);
  return makeError("the archive is damaged: {0}", cause ? cause : "it cannot be decoded");
}

Error tensorc::forEachMember(StringRef contents,
                             function_ref<Error(StringRef name, MemberReader)> visit) {
  // libarchive gives names in the locale's encoding, and drops those that do not fit it.
  std::setlocale(LC_CTYPE, "C.UTF-8");
  std::unique_ptr<archive, int (*)(archive *)> owner(archive_read_new(), archive_read_free);
  archive *reader = owner.get();
  archive_read_support_format_tar(reader);
  archive_read_support_format_zip(reader);
  archive_read_support_filter_gzip(reader);
  if (archive_read_open_memory(reader, contents.data(), contents.size()) != ARCHIVE_OK)
    return getError(reader);

  // A member is charged for the size that it claims, and for any more that it turns out to have.
  const int64_t limit = limits::getUnpackedBytes(std::ssize(contents));
  int64_t room = limit;
  int64_t claimed = 0;
  auto charge = [&](int64_t bytes) -> Error {
    if (bytes > room)
      return makeError("the archive unpacks to more than {0}, the limit for one of its size",
                       formatBytes(limit));
    room -= std::max<int64_t>(bytes, 0);
    return Error::success();
  };

  std::vector<char> buffer(1 << 16);
  auto readMember = [&](function_ref<void(StringRef)> receive) -> Error {
    while (la_ssize_t count = archive_read_data(reader, buffer.data(), buffer.size())) {
      if (count < 0)
        return getError(reader);
      if (Error error = charge(count - claimed))
        return error;
      claimed = std::max<int64_t>(claimed - count, 0);
      receive(StringRef(buffer.data(), count));
    }
    return Error::success();
  };
  while (true) {
    archive_entry *entry = nullptr;
    int status = archive_read_next_header(reader, &entry);
    if (status == ARCHIVE_EOF)
      return Error::success();
    if ((status != ARCHIVE_OK && status != ARCHIVE_WARN) || !archive_entry_pathname(entry))
      return getError(reader);
    constexpr int64_t headerBytes = 512;
    claimed = std::max<int64_t>(archive_entry_size(entry), 0);
    if (Error error = charge(std::max(claimed, headerBytes)))
      return error;
    if (archive_entry_filetype(entry) == AE_IFREG && !archive_entry_hardlink(entry))
      if (Error error = visit(archive_entry_pathname(entry), readMember))
        return error;
  }
}

bool tensorc::isArchiveName(StringRef path) {
  return hasEnding(path, ".tar.gz") || hasEnding(path, ".tgz") || hasEnding(path, ".tar");
}

Error tensorc::unpackArchive(StringRef path, StringRef folder) {
  auto file = readDataFile(path);
  if (!file)
    return file.takeError();
  auto unpack = [&](StringRef name, MemberReader read) -> Error {
    if (name.starts_with("/") || llvm::is_contained(llvm::split(name, '/'), ".."))
      return makeError("the member '{0}' points outside the archive", name);
    return writeFileOrFail(folder + "/" + name, [&](raw_ostream &os) {
      return read([&](StringRef piece) { os << piece; });
    });
  };
  return prefixError(path, forEachMember((*file)->getBuffer(), unpack));
}
