#include "provider/Cache.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"

#include <cmath>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

using namespace tensorc::provider;
using llvm::StringRef;
namespace fs = std::filesystem;

/// An entry used this recently is never evicted, as its user may be about to open it.
static constexpr std::chrono::seconds grace(600);

namespace {
/// The right to write an entry. Where there are no locks, work may be done twice.
class Claim {
public:
  Claim(const fs::path &folder, const std::string &key, int flags = 0)
      : path(folder / (key + ".lock")) {
    while ((descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666)) >= 0) {
      bool isLocked = llvm::sys::RetryAfterSignal(-1, flock, descriptor, LOCK_EX | flags) == 0;
      // The last holder has removed the file, if this one had to wait.
      if (struct stat status; isLocked && (fstat(descriptor, &status) != 0 || status.st_nlink > 0))
        return;
      close(std::exchange(descriptor, -1));
      if (!isLocked)
        return;
    }
  }
  Claim(const Claim &) = delete;
  ~Claim() {
    if (!isHeld())
      return;
    unlink(path.c_str());
    flock(descriptor, LOCK_UN);
    close(descriptor);
  }

  bool isHeld() const { return descriptor >= 0; }

private:
  fs::path path;
  int descriptor;
};
} // namespace

static StringRef readVariable(const char *name) { return std::getenv(name); }

/// Empty for a user who has no home.
static fs::path findFolder() {
  llvm::SmallString<128> folder;
  if (StringRef named = readVariable("TENSORC_CACHE_DIR"); !named.empty())
    llvm::sys::fs::expand_tilde(named, folder);
  else if (StringRef base = readVariable("XDG_CACHE_HOME"); !base.empty())
    llvm::sys::fs::expand_tilde(base + "/tensorc/libraries", folder);
  else if (llvm::sys::path::home_directory(folder))
    folder += "/.cache/tensorc/libraries";
  return folder.c_str();
}

static bool makeWritable(const fs::path &folder) {
  std::error_code ignored;
  if (fs::create_directories(folder, ignored))
    fs::permissions(folder, fs::perms::owner_all, ignored);
  return access(folder.c_str(), W_OK | X_OK) == 0;
}

static double readLimitBytes() {
  StringRef text = readVariable("TENSORC_CACHE_BYTES").trim();
  std::string upper = text.empty() ? "20G" : text.upper();
  llvm::SmallVector<StringRef> parts;
  double number = 0;
  if (!llvm::Regex("^([0-9.]+) *(([KMGT])(B|IB?)?|B)?$").match(upper, &parts) ||
      parts[1].getAsDouble(number))
    throw std::runtime_error("TENSORC_CACHE_BYTES is '" + text.str() +
                             "', but must be a size, such as 500M or 20G");
  return number * std::pow(parts[4] == "B" ? 1000 : 1024, StringRef(" KMGT").find(parts[3]));
}

/// Removes what killed writers left, and the entries used least recently, down to the limit.
static void prune(const fs::path &folder, double limitBytes) {
  std::vector<std::tuple<fs::file_time_type, uintmax_t, fs::path>> entries;
  double excess = -limitBytes;
  std::error_code error;
  llvm::Regex ours("^[0-9a-f]{64}\\.");
  for (const fs::path &path : fs::directory_iterator(folder, error)) {
    std::string name = path.filename();
    if (!ours.match(name))
      continue;
    if (path.extension() == ".so") {
      if (uintmax_t bytes = fs::file_size(path, error); !error) {
        entries.emplace_back(fs::last_write_time(path, error), bytes, path);
        excess += bytes;
      }
    } else if (path.extension() == ".tmp" || path.extension() == ".lock") {
      if (Claim claim(folder, name.substr(0, 64), LOCK_NB);
          claim.isHeld() && fs::is_directory(path))
        fs::remove_all(path, error);
    }
  }
  std::ranges::sort(entries);
  for (const auto &[used, bytes, path] : entries) {
    if (excess <= 0 || used > fs::file_time_type::clock::now() - grace)
      break;
    fs::remove(path, error);
    excess -= bytes;
  }
}

static Library openEntry(const fs::path &entry) {
  std::error_code ignored;
  fs::last_write_time(entry, fs::file_time_type::clock::now(), ignored);
  return openLibrary(entry);
}

static void publish(const fs::path &written, const fs::path &entry) {
  // A power cut could otherwise keep the new name and lose the contents.
  int descriptor = open(written.c_str(), O_RDONLY | O_CLOEXEC);
  fsync(descriptor);
  close(descriptor);
  fs::rename(written, entry);
}

/// Works in a new folder inside `parent`. Without an `entry`, the library's file is not kept.
static Library build(const fs::path &parent, const std::string &key, const fs::path &entry,
                     llvm::function_ref<void(const fs::path &)> write) {
  llvm::SmallString<128> name;
  llvm::sys::fs::createUniquePath(key + ".%%%%%%%%%%%%.tmp", name, /*MakeAbsolute=*/false);
  fs::path scratch = parent / name.c_str(), path = scratch / "library.so";
  if (mkdir(scratch.c_str(), S_IRWXU) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot make " + scratch.string());
  llvm::scope_exit removal([&] { llvm::sys::fs::remove_directories(scratch.c_str()); });
  write(path);
  if (!entry.empty())
    publish(std::exchange(path, entry), entry);
  Library library = openLibrary(path);
  if (!library)
    throw std::runtime_error("cannot load " + path.string() + " (TENSORC_CACHE_DIR says where)");
  return library;
}

Library tensorc::provider::fetchCached(const std::string &key,
                                       llvm::function_ref<void(const fs::path &)> write) {
  double limitBytes = readLimitBytes();
  fs::path folder = findFolder(), entry = folder / (key + ".so");
  if (Library library = folder.empty() ? nullptr : openEntry(entry))
    return library;
  if (folder.empty() || !makeWritable(folder))
    return build(fs::temp_directory_path(), key, /*entry=*/{}, write);

  Library library;
  if (Claim claim(folder, key); !(library = openEntry(entry)))
    library = build(folder, key, entry, write);
  prune(folder, limitBytes);
  return library;
}
