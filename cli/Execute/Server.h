// The process that runs libraries for another platform, and the pipes to it.
#pragma once

#include "cli/Files.h"

#include <cstdio>

namespace tensorc {

struct Platform;

class Server {
public:
  /// Fails, and says what to install, if nothing on this machine runs code for `platform`.
  static Expected<Server> find(const Platform &platform);

  /// Its files go in `folder`, and are needed until its first reply. What has been sent so far is
  /// waiting for it.
  Error start(StringRef folder);

  void sendNumber(int64_t number);
  void sendText(StringRef bytes);

  /// Once the server has ended, these give zeros and `hasEnded` is true.
  int64_t receiveNumber();
  std::vector<char> receiveText();
  bool hasEnded() const { return isEnded; }

  /// The end of what it has printed.
  std::string readLog() const;

private:
  using Stream = std::unique_ptr<FILE, int (*)(FILE *)>;

  void receive(void *bytes, size_t count);

  /// The path of the first file follows the command.
  std::vector<std::string> command;
  SmallVector<std::string, 2> embeddedFiles;
  std::string unsent;
  Stream requests{nullptr, fclose}, replies{nullptr, fclose}, log{nullptr, fclose};
  bool isEnded = false;
};

} // namespace tensorc
