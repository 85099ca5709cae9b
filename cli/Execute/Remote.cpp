#include "cli/Execute/Remote.h"

#include "cli/Execute/Server.h"
#include "compiler/Emit/Platform.h"
#include "runtime/serve/protocol.h"
#include "llvm/Support/FileSystem.h"

#include <list>

using namespace tensorc;

namespace {
class Remote;

/// What callers hold as a model and as its context. Each starts as tensorc.h says.
struct ModelHandle {
  tensorc_model model;
  Remote *remote;
};
struct ContextHandle {
  const tensorc_functions *functions;
  Remote *remote;
};

class Remote {
public:
  Remote(LibraryFile library, Server server);

  static Remote &of(const tensorc_context *context) {
    return *reinterpret_cast<const ContextHandle *>(context)->remote;
  }

  Expected<const tensorc_model *> load(StringRef path);
  tensorc_status create(const tensorc_options *options, tensorc_context **result);
  tensorc_status run(int64_t request, ArrayRef<tensorc_tensor> inputs,
                     MutableArrayRef<tensorc_tensor> outputs);
  tensorc_status reset();
  tensorc_status query(tensorc_context_info &info);
  const char *getText() const { return text.c_str(); }

private:
  void sendTensors(ArrayRef<tensorc_tensor> tensors, bool hasElements);
  ArrayRef<tensorc_tensor> receiveTensors();
  tensorc_string *receiveStrings();
  /// Keeps `elements` until the next run.
  template <typename T>
  T *keep(std::vector<T> elements) {
    auto owner = std::make_shared<std::vector<T>>(std::move(elements));
    blocks.push_back(owner);
    return owner->data();
  }
  /// Receives the start of a reply, and keeps its text.
  tensorc_status receiveStatus();
  tensorc_status checkServer(tensorc_status status);

  LibraryFile file;
  Server server;
  ModelHandle model;
  ContextHandle context;
  std::string text, cpu;
  /// What the last run's outputs point to.
  std::vector<std::shared_ptr<void>> blocks;
};
} // namespace

template <int64_t request>
static tensorc_status runRemotely(tensorc_context *context, const tensorc_tensor *inputs,
                                  size_t inputCount, tensorc_tensor *outputs, size_t outputCount) {
  return Remote::of(context).run(request, {inputs, inputCount}, {outputs, outputCount});
}

/// No command reads or writes a state, so the table ends before those functions.
static constexpr tensorc_functions functions = {
    .struct_size = offsetof(tensorc_functions, state_get),
    .create =
        [](const tensorc_model *model, const tensorc_options *options, tensorc_context **context) {
          return reinterpret_cast<const ModelHandle *>(model)->remote->create(options, context);
        },
    .destroy = [](tensorc_context *) {},
    .error = [](const tensorc_context *context) { return Remote::of(context).getText(); },
    .query = [](const tensorc_context *context,
                tensorc_context_info *info) { return Remote::of(context).query(*info); },
    .run = runRemotely<TENSORC_SERVE_RUN>,
    .output_shapes = runRemotely<TENSORC_SERVE_SHAPES>,
    .state_reset = [](tensorc_context *context) { return Remote::of(context).reset(); }};

Remote::Remote(LibraryFile library, Server server)
    : file(std::move(library)), server(std::move(server)), model{file.getModel(), this},
      context{&functions, this} {
  model.model.functions = &functions;
}

tensorc_status Remote::checkServer(tensorc_status status) {
  if (!server.hasEnded())
    return status;
  std::string log = server.readLog();
  text = "the process that ran the model has crashed" + (log.empty() ? "" : ":\n" + log);
  return TENSORC_BAD_VALUE;
}

tensorc_status Remote::receiveStatus() {
  auto status = static_cast<tensorc_status>(server.receiveNumber());
  std::vector<char> bytes = server.receiveText();
  text.assign(bytes.begin(), bytes.end());
  return checkServer(status);
}

Expected<const tensorc_model *> Remote::load(StringRef path) {
  Expected<TemporaryFolder> folder = TemporaryFolder::create();
  if (!folder)
    return folder.takeError();
  SmallString<128> absolute(path);
  std::ignore = llvm::sys::fs::make_absolute(absolute);
  server.sendNumber(TENSORC_SERVE_LOAD);
  server.sendText(absolute);
  if (Error error = server.start(folder->getPath()))
    return error;
  if (receiveStatus() != TENSORC_OK)
    return makeError("{0}: cannot load it on {1}: {2}", path, model.model.target,
                     server.readLog().empty() ? text : server.readLog());
  return &model.model;
}

tensorc_status Remote::create(const tensorc_options *options, tensorc_context **result) {
  server.sendNumber(TENSORC_SERVE_CREATE);
  server.sendNumber(options ? options->threads : 0);
  server.sendNumber(options ? static_cast<int64_t>(options->seed) : 0);
  tensorc_status status = receiveStatus();
  if (status == TENSORC_OK)
    *result = reinterpret_cast<tensorc_context *>(&context);
  else if (!text.empty()) // There is no context to ask for it.
    printMessage(MessageKind::Error, text);
  return status;
}

static bool isContainer(tensorc_type type) {
  return type == TENSORC_SEQUENCE || type == TENSORC_MAP;
}

void Remote::sendTensors(ArrayRef<tensorc_tensor> tensors, bool hasElements) {
  server.sendNumber(std::ssize(tensors));
  for (const tensorc_tensor &tensor : tensors) {
    assert(!tensor.strides && "the commands pass dense tensors");
    server.sendNumber(tensor.type);
    server.sendNumber(tensor.rank);
    for (int64_t size : ArrayRef(tensor.shape, tensor.rank))
      server.sendNumber(size);
    size_t bytes = hasElements ? tensorc_tensor_bytes(&tensor) : 0;
    if (isContainer(tensor.type)) {
      sendTensors(ArrayRef(static_cast<const tensorc_tensor *>(tensor.data),
                           tensor.data ? tensor.shape[0] : 0),
                  hasElements);
    } else if (tensor.type == TENSORC_STRING) {
      ArrayRef strings(static_cast<const tensorc_string *>(tensor.data),
                       bytes / sizeof(tensorc_string));
      server.sendNumber(std::ssize(strings));
      for (const tensorc_string &string : strings)
        server.sendText({string.data, string.size});
    } else {
      server.sendText({static_cast<const char *>(tensor.data), bytes});
    }
  }
}

tensorc_string *Remote::receiveStrings() {
  std::vector<tensorc_string> strings;
  for (int64_t count = server.receiveNumber(); count > 0 && !server.hasEnded(); --count) {
    std::vector<char> bytes = server.receiveText();
    size_t size = bytes.size();
    bytes.push_back('\0');
    strings.push_back({keep(std::move(bytes)), size});
  }
  return keep(std::move(strings));
}

ArrayRef<tensorc_tensor> Remote::receiveTensors() {
  std::vector<tensorc_tensor> tensors;
  for (int64_t count = server.receiveNumber(); count > 0 && !server.hasEnded(); --count) {
    tensorc_tensor tensor = {.flags = TENSORC_CONTEXT_OWNED};
    tensor.type = static_cast<tensorc_type>(server.receiveNumber());
    tensor.rank = static_cast<int32_t>(std::min<int64_t>(server.receiveNumber(), TENSORC_MAX_RANK));
    for (int32_t axis = 0; axis < tensor.rank; ++axis)
      tensor.shape[axis] = server.receiveNumber();
    if (isContainer(tensor.type))
      tensor.data = const_cast<tensorc_tensor *>(receiveTensors().data());
    else if (tensor.type == TENSORC_STRING)
      tensor.data = receiveStrings();
    else
      tensor.data = keep(server.receiveText());
    tensors.push_back(tensor);
  }
  size_t count = tensors.size();
  return {keep(std::move(tensors)), count};
}

tensorc_status Remote::run(int64_t request, ArrayRef<tensorc_tensor> inputs,
                           MutableArrayRef<tensorc_tensor> outputs) {
  server.sendNumber(request);
  sendTensors(inputs, request == TENSORC_SERVE_RUN);
  if (tensorc_status status = receiveStatus())
    return status;
  blocks.clear();
  llvm::copy(receiveTensors().take_front(outputs.size()), outputs.begin());
  return checkServer(TENSORC_OK);
}

tensorc_status Remote::reset() {
  server.sendNumber(TENSORC_SERVE_RESET);
  return receiveStatus();
}

tensorc_status Remote::query(tensorc_context_info &info) {
  server.sendNumber(TENSORC_SERVE_QUERY);
  tensorc_status status = receiveStatus();
  cpu = std::exchange(text, "");
  info.cpu = cpu.c_str();
  info.threads = server.receiveNumber();
  for (uint64_t *number : {&info.arena_bytes, &info.total_bytes, &info.allocations})
    *number = server.receiveNumber();
  return status;
}

Error tensorc::checkRunnable(StringRef triple) {
  const Platform *platform = Platform::find(triple);
  return !platform || platform == &Platform::getHost() ? Error::success()
                                                       : Server::find(*platform).takeError();
}

Expected<const tensorc_model *> tensorc::loadRemotely(StringRef path, LibraryFile file,
                                                      const Platform &platform) {
  Expected<Server> server = Server::find(platform);
  if (!server)
    return prefixError(path, server.takeError());
  static std::list<Remote> remotes;
  return remotes.emplace_back(std::move(file), std::move(*server)).load(path);
}
