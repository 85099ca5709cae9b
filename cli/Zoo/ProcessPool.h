// Runs work in child processes, so that a crash or a hang costs one result and no more.
#pragma once

#include "cli/Files.h"

#include <chrono>
#include <csignal>
#include <deque>

namespace tensorc {

/// Children are forked and not executed anew, which saves loading LLVM for each. So the process
/// must have no other thread.
class ProcessPool {
public:
  struct Outcome {
    bool isTimedOut = false;
    /// The signal that ended the process, or 0.
    int signal = 0;
    int exitStatus = 0;
    double seconds = 0;
    /// All that it printed.
    std::string log;
    /// The job's own folder, which is also its `TMPDIR`.
    std::shared_ptr<TemporaryFolder> folder;

    bool isSuccess() const { return !isTimedOut && signal == 0 && exitStatus == 0; }
  };

  struct Job {
    std::string name;
    double timeoutSeconds = 0;
    /// Runs in the child. It leaves its results as files in `folder`.
    std::function<LogicalResult(StringRef folder)> work;
    /// Runs in the parent, and may add jobs.
    std::function<void(const Outcome &)> finish;
  };

  explicit ProcessPool(unsigned size) : size(size) {}

  void add(Job job) { waiting.push_back(std::move(job)); }
  void addFirst(Job job) { waiting.push_front(std::move(job)); }

  /// Returns when every job has finished. An interrupt ends the children, and is an error.
  Error run();

private:
  using Clock = std::chrono::steady_clock;
  struct Child {
    Job job;
    pid_t id = 0;
    Clock::time_point start;
    Outcome outcome;

    double getAge() const { return std::chrono::duration<double>(Clock::now() - start).count(); }
  };

  Error runJobs(const sigset_t &awaited);
  Error start(Job job);
  void collectFinished();
  /// Ends those that are overdue, and gives the seconds until the next one is.
  double enforceTimeouts();

  unsigned size;
  std::deque<Job> waiting;
  std::vector<Child> running;
  sigset_t originalMask{};
};

} // namespace tensorc
