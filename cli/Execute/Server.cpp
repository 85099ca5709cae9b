#include "cli/Execute/Server.h"

#include "compiler/Emit/Embedded.h"
#include "compiler/Emit/Platform.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

using namespace tensorc;
namespace sys = llvm::sys;

/// The first of `names` that exists. Each is a path, or a program on the PATH.
static Expected<std::string> findFile(ArrayRef<std::string> names, StringRef package) {
  for (StringRef name : names)
    if (auto path = sys::findProgramByName(name); path && sys::fs::exists(*path))
      return *path;
  return makeError("{0} is missing; Debian has it in {1}", names.front(), package);
}

Expected<Server> Server::find(const Platform &platform) {
  Server server;
  Error missing = Error::success();
  auto add = [&](ArrayRef<std::string> names, StringRef package) {
    Expected<std::string> path = findFile(names, package);
    server.command.push_back(path ? *path : "");
    missing = llvm::joinErrors(std::move(missing), path.takeError());
  };
  auto [arch, system] = platform.folder.split('-');
  if (system == "windows") {
    add({"wine64", "wine", "/usr/lib/wine/wine64"}, "wine64");
    server.embeddedFiles = {"serve.exe"};
  } else if (system == "wasm") {
    add({"node", "nodejs"}, "nodejs");
    server.embeddedFiles = {"serve.mjs", "model.mjs"};
  } else if (system == "gnu" || system == "musl") {
    if (!Platform::getHost().folder.starts_with(arch))
      add({"qemu-" + arch.str(), "qemu-" + arch.str() + "-static"}, "qemu-user");
    if (system == "musl") {
      add({"/lib/ld-musl-" + arch.str() + ".so.1"}, "musl");
    } else {
      server.command.emplace_back("-L");
      add({sys::Process::GetEnv("QEMU_LD_PREFIX").value_or("/usr/" + platform.name.str())},
          arch == "aarch64" ? "libc6-arm64-cross" : "libc6-amd64-cross");
    }
    server.embeddedFiles = {arch.str() + "/serve"};
  } else {
    missing = llvm::joinErrors(std::move(missing), makeError("Linux has no runner for it"));
  }
  if (missing)
    return prefixError("cannot run code for " + platform.name, std::move(missing));
  return server;
}

/// This process's, with Wine kept quiet and from opening windows.
static std::vector<std::string> makeEnvironment() {
  std::vector<std::string> variables;
  // Debian's Wine finds its server in TMPDIR, and each case of `check` has another.
  for (char **variable = environ; *variable; ++variable)
    if (!StringRef(*variable).starts_with("TMPDIR="))
      variables.emplace_back(*variable);
  for (auto [name, value] :
       {std::pair("WINEDEBUG", "-all"), {"WINEDLLOVERRIDES", "mscoree,mshtml,winedbg.exe="}})
    if (!sys::Process::GetEnv(name))
      variables.push_back(formatv("{0}={1}", name, value));
  return variables;
}

Error Server::start(StringRef folder) {
  auto getPath = [&](StringRef name) { return (folder + "/" + sys::path::filename(name)).str(); };
  for (StringRef name : embeddedFiles) {
    if (Error error = writeFile(getPath(name),
                                [&](raw_ostream &os) { os << getEmbeddedFile(name).getBuffer(); }))
      return error;
    std::ignore = sys::fs::setPermissions(getPath(name), sys::fs::owner_all);
  }
  command.push_back(getPath(embeddedFiles.front()));

  int in[2], out[2];
  log.reset(fdopen(memfd_create("log", MFD_CLOEXEC), "r"));
  if (!log || pipe2(in, O_CLOEXEC) != 0 || pipe2(out, O_CLOEXEC) != 0)
    return makeError("cannot make a pipe: {0}", std::strerror(errno));
  requests.reset(fdopen(in[1], "w"));
  replies.reset(fdopen(out[0], "r"));
  llvm::scope_exit closeItsEnds([&] { close(in[0]), close(out[1]); });
  // A write after a server has failed to start would end this process.
  receive(nullptr, 0);

  auto name = [](int descriptor) { return "/proc/self/fd/" + std::to_string(descriptor); };
  std::string streams[] = {name(in[0]), name(out[1]), name(fileno(log.get()))};
  std::vector<std::string> environment = makeEnvironment();
  std::string message;
  sys::ProcessInfo process = sys::ExecuteNoWait(
      command.front(), llvm::to_vector_of<StringRef>(command),
      llvm::to_vector_of<StringRef>(environment), {streams[0], streams[1], streams[2]},
      /*MemoryLimit=*/0, &message);
  return process.Pid ? Error::success() : makeError("cannot start {0}: {1}", command[0], message);
}

void Server::sendNumber(int64_t number) {
  unsent.append(reinterpret_cast<const char *>(&number), sizeof number);
}

void Server::sendText(StringRef bytes) {
  sendNumber(std::ssize(bytes));
  unsent += bytes;
}

void Server::receive(void *bytes, size_t count) {
  isEnded = isEnded || fwrite(unsent.data(), 1, unsent.size(), requests.get()) != unsent.size() ||
            fflush(requests.get()) != 0 ||
            (count > 0 && fread(bytes, 1, count, replies.get()) != count);
  unsent.clear();
}

int64_t Server::receiveNumber() {
  int64_t number = 0;
  receive(&number, sizeof number);
  return isEnded ? 0 : number;
}

std::vector<char> Server::receiveText() {
  // More than any reply: the runner has printed something of its own.
  constexpr uint64_t limit = uint64_t(1) << 36;
  uint64_t count = receiveNumber();
  isEnded |= count > limit;
  std::vector<char> text(isEnded ? 0 : count);
  receive(text.data(), text.size());
  return text;
}

std::string Server::readLog() const {
  constexpr size_t limit = 2000;
  auto text = llvm::MemoryBuffer::getOpenFile(fileno(log.get()), "log", /*FileSize=*/-1);
  return text ? (*text)->getBuffer().take_back(limit).trim().str() : "";
}
