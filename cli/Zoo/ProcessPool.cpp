#include "cli/Zoo/ProcessPool.h"

#include "llvm/ADT/StringExtras.h"

#include <cstring>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace tensorc;

[[noreturn]] static void runChild(const ProcessPool::Job &job, const std::string &folder) {
  // A group of its own lets the parent end whatever the child starts.
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  rlimit noCoreFile{};
  setrlimit(RLIMIT_CORE, &noCoreFile);
  setenv("TMPDIR", folder.c_str(), /*replace=*/1);
  int log = open((folder + "/log").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (log < 0 || dup2(log, STDOUT_FILENO) < 0 || dup2(log, STDERR_FILENO) < 0)
    _exit(EXIT_FAILURE);
  usePlainMessages();
  LogicalResult result = job.work(folder);
  llvm::outs().flush();
  _exit(succeeded(result) ? EXIT_SUCCESS : EXIT_FAILURE);
}

Error ProcessPool::start(Job job) {
  Expected<TemporaryFolder> folder = TemporaryFolder::create();
  if (!folder)
    return folder.takeError();
  llvm::outs().flush();
  pid_t id = fork();
  if (id < 0)
    return makeError("cannot start a process: {0}", std::strerror(errno));
  if (id == 0) {
    sigprocmask(SIG_SETMASK, &originalMask, nullptr);
    runChild(job, folder->getPath());
  }
  setpgid(id, id); // As the child does, since either may come first.
  running.push_back({std::move(job),
                     id,
                     Clock::now(),
                     {.folder = std::make_shared<TemporaryFolder>(std::move(*folder))}});
  return Error::success();
}

void ProcessPool::collectFinished() {
  for (size_t index = 0; index < running.size();) {
    int status = 0;
    if (waitpid(running[index].id, &status, WNOHANG) <= 0) {
      ++index;
      continue;
    }
    Child child = std::move(running[index]);
    running.erase(running.begin() + static_cast<ptrdiff_t>(index));
    Outcome &outcome = child.outcome;
    outcome.seconds = child.getAge();
    outcome.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    outcome.exitStatus = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    outcome.log =
        llvm::expectedToOptional(readTextFile(outcome.folder->getPath() + "/log")).value_or("");
    child.job.finish(outcome);
  }
}

double ProcessPool::enforceTimeouts() {
  double wait = 60;
  for (Child &child : running) {
    double left = child.job.timeoutSeconds - child.getAge();
    if (left > 0)
      wait = std::min(wait, left);
    else if (!std::exchange(child.outcome.isTimedOut, true))
      kill(-child.id, SIGKILL);
  }
  return wait;
}

Error ProcessPool::runJobs(const sigset_t &awaited) {
  while (!waiting.empty() || !running.empty()) {
    for (; running.size() < size && !waiting.empty(); waiting.pop_front())
      if (Error error = start(std::move(waiting.front())))
        return error;
    auto names = llvm::map_range(running, [](const Child &child) { return child.job.name; });
    showProgress(formatv("{0} ({1} to go)", llvm::join(names, ", "), waiting.size()));

    constexpr int64_t billion = 1'000'000'000;
    auto nanoseconds = static_cast<int64_t>(enforceTimeouts() * billion);
    timespec wait{nanoseconds / billion, nanoseconds % billion};
    int signal = sigtimedwait(&awaited, nullptr, &wait);
    if (signal > 0 && signal != SIGCHLD)
      return makeError("stopped by a signal: {0}", strsignal(signal));
    collectFinished();
  }
  return Error::success();
}

Error ProcessPool::run() {
  std::signal(SIGCHLD, SIG_DFL); // Were it inherited as ignored, children could not be waited for.
  sigset_t awaited;
  sigemptyset(&awaited);
  for (int signal : {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    struct sigaction action = {};
    if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_IGN)
      sigaddset(&awaited, signal);
  }
  sigprocmask(SIG_BLOCK, &awaited, &originalMask);
  Error error = runJobs(awaited);
  for (const Child &child : running) {
    kill(-child.id, SIGKILL);
    waitpid(child.id, nullptr, 0);
  }
  running.clear();
  waiting.clear();
  clearProgress();
  sigprocmask(SIG_SETMASK, &originalMask, nullptr);
  return error;
}
