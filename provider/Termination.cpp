// ONNX Runtime neither tells a provider of `terminate` nor lets it read the flag. It does refuse to
// run a session with such options. So while a run lasts long, a thread tries its options on a
// session of one node.
#include "provider/Termination.h"

#include "provider/Source.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"

#include <mutex>
#include <pthread.h>
#include <thread>

using namespace tensorc::provider;

/// A run is first probed after one to two of these. Making a probe takes about a millisecond.
static constexpr std::chrono::milliseconds period(100);

class TerminationWatch::Probe {
public:
  Probe() {
    Ort::SessionOptions settings;
    settings.SetIntraOpNumThreads(1).SetLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL);
    std::string model = serializeIdentity(input, output);
    session = Ort::Session(environment, model.data(), model.size(), settings);
  }

  bool isTerminated(const OrtRunOptions *options) {
    float number = 0;
    Ort::Value x = Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions().GetInfo(), &number,
                                            1, nullptr, 0);
    const OrtValue *argument = x;
    OrtValue *result = nullptr;
    Ort::Status status(
        Ort::GetApi().Run(session, options, &input, &argument, 1, &output, 1, &result));
    Ort::Value owner(result);
    return !status.IsOK() && llvm::StringRef(status.GetErrorMessage()).contains("terminate");
  }

private:
  static constexpr const char *input = "x", *output = "y";
  /// Another reference to the program's own.
  Ort::Env environment;
  Ort::Session session{nullptr};
};

/// One for the process, and never destroyed. Its thread ends when runs stop coming.
class TerminationWatch::Watcher {
public:
  static Watcher &get() {
    static auto *watcher = new Watcher();
    return *watcher;
  }

  void add(TerminationWatch *watch) {
    std::lock_guard lock(mutex);
    if (!hasThread)
      std::thread([this] { work(); }).detach();
    hasThread = wasUsed = true;
    watches.push_back(watch);
  }

  void remove(TerminationWatch *watch) {
    std::lock_guard lock(mutex);
    llvm::erase(watches, watch);
  }

private:
  Watcher() {
    pthread_atfork([] { get().mutex.lock(); }, [] { get().mutex.unlock(); },
                   [] {
                     get().watches.clear();
                     get().hasThread = false;
                     get().mutex.unlock();
                   });
  }

  void work() {
    for (bool goesOn = true; goesOn;) {
      std::this_thread::sleep_for(period);
      std::lock_guard lock(mutex);
      llvm::for_each(watches, std::mem_fn(&TerminationWatch::poll));
      goesOn = hasThread = std::exchange(wasUsed, false) || !watches.empty();
    }
  }

  std::mutex mutex;
  std::vector<TerminationWatch *> watches;
  bool hasThread = false, wasUsed = false;
};

TerminationWatch::TerminationWatch(tensorc_context *context) : context(context) {
  if (options)
    Watcher::get().add(this);
}

TerminationWatch::~TerminationWatch() {
  if (options)
    Watcher::get().remove(this);
  if (probe)
    tensorc_resume(context);
}

void TerminationWatch::poll() {
  if (++polls == 1)
    return;
  try {
    if (!probe)
      probe = std::make_unique<Probe>();
    if (probe->isTerminated(options))
      tensorc_cancel(context);
  } catch (const std::exception &) {
    return; // As when memory is short. The run goes on, and the next poll tries again.
  }
}
