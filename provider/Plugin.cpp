// The objects that ONNX Runtime calls: a factory for the library, a provider for each session, and
// a table for each node that a provider has claimed.
#include "provider/Kernel.h"
#include "provider/Partition.h"
#include "provider/Termination.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"

using namespace tensorc::provider;

static constexpr char providerName[] = "TensorcExecutionProvider";

/// No exception may pass into ONNX Runtime.
static OrtStatus *guard(llvm::function_ref<void()> body) noexcept {
  try {
    body();
    return nullptr;
  } catch (const Ort::Exception &error) {
    return Ort::Status(error).release();
  } catch (const std::exception &error) {
    return Ort::Status(error.what(), ORT_EP_FAIL).release();
  }
}

static Options readOptions(Ort::ConstSessionOptions session) {
  auto read = [&](const std::string &name, int64_t most) {
    // This is where ONNX Runtime puts a provider's options.
    std::string key = "ep." + llvm::StringRef(providerName).lower() + "." + name;
    std::string text =
        session.HasConfigEntry(key.c_str()) ? session.GetConfigEntry(key.c_str()) : "0";
    int64_t value = 0;
    if (llvm::StringRef(text).getAsInteger(10, value) || value < 0 || value > most)
      throw Ort::Exception("tensorc's option '" + name + "' is '" + text +
                               "', but must be a number from 0 to " + std::to_string(most),
                           ORT_INVALID_ARGUMENT);
    return value;
  };
  return {.threads = read("threads", INT32_MAX), .strictMath = read("strict_math", 1) != 0};
}

namespace {
struct ClaimedNode : OrtNodeComputeInfo {
  ClaimedNode(Ort::ConstNode node, CompiledPiece compiled, const Options &options)
      : OrtNodeComputeInfo{},
        kernel(node, std::move(compiled.source), std::move(compiled.library), options) {
    ort_version_supported = ORT_API_VERSION;
    CreateState = [](OrtNodeComputeInfo *, OrtNodeComputeContext *, void **state) -> OrtStatus * {
      *state = nullptr;
      return nullptr;
    };
    ReleaseState = [](OrtNodeComputeInfo *, void *) {};
    Compute = [](OrtNodeComputeInfo *self, void *, OrtKernelContext *call) {
      return guard([&] { static_cast<ClaimedNode *>(self)->kernel.run(call); });
    };
  }

  Kernel kernel;
};

class Provider : public OrtEp {
public:
  Provider(const Options &options, const OrtLogger *logger);

private:
  void claim(Ort::ConstGraph graph, OrtEpGraphSupportInfo *support);
  std::unique_ptr<ClaimedNode> connect(Ort::ConstNode node);
  void log(OrtLoggingLevel level, const std::string &message) const {
    logger.LogMessage(level, "tensorc", 0, providerName, message.c_str());
  }

  Options options;
  Ort::Logger logger;
  /// What has been claimed and not yet connected, by the name of its first output.
  std::unordered_map<std::string, CompiledPiece> claimed;
};

struct Factory : OrtEpFactory {
  Factory();
};
} // namespace

void Provider::claim(Ort::ConstGraph graph, OrtEpGraphSupportInfo *support) {
  // Bodies are offered before their node, which could not be claimed once a part of them was.
  if (graph.GetParentNode())
    return;
  claimed.clear();
  auto explain = [&](const std::string &why) { log(ORT_LOGGING_LEVEL_WARNING, why); };
  for (CompiledPiece &compiled : partition(graph, options, explain)) {
    const Piece &piece = compiled.piece;
    std::vector<const OrtNode *> nodes(piece.nodes.begin(), piece.nodes.end());
    OrtNodeFusionOptions fusion{ORT_API_VERSION, !mayNeedVariants(piece)};
    Ort::ThrowOnError(Ort::GetEpApi().EpGraphSupportInfo_AddNodesToFuse(support, nodes.data(),
                                                                        nodes.size(), &fusion));
    log(ORT_LOGGING_LEVEL_INFO, "tensorc runs " + std::to_string(nodes.size()) + " nodes as one");
    std::string name = piece.outputs.front().GetName();
    claimed.emplace(std::move(name), std::move(compiled));
  }
}

std::unique_ptr<ClaimedNode> Provider::connect(Ort::ConstNode node) {
  for (Ort::ConstValueInfo output : node.GetOutputs())
    if (auto entry = claimed.extract(output.GetName()))
      return std::make_unique<ClaimedNode>(node, std::move(entry.mapped()), options);
  throw std::runtime_error("tensorc has not claimed '" + node.GetName() + "'");
}

Provider::Provider(const Options &options, const OrtLogger *logger)
    : OrtEp{}, options(options), logger(logger) {
  ort_version_supported = ORT_API_VERSION;
  GetName = [](const OrtEp *) noexcept -> const char * { return providerName; };
  GetCapability = [](OrtEp *self, const OrtGraph *graph, OrtEpGraphSupportInfo *support) noexcept {
    return guard([&] { static_cast<Provider *>(self)->claim(Ort::ConstGraph(graph), support); });
  };
  Compile = [](OrtEp *self, const OrtGraph **, const OrtNode **nodes, size_t count,
               OrtNodeComputeInfo **tables, OrtNode **) noexcept {
    return guard([&] {
      std::vector<std::unique_ptr<ClaimedNode>> connected;
      for (const OrtNode *node : std::span(nodes, count))
        connected.push_back(static_cast<Provider *>(self)->connect(Ort::ConstNode(node)));
      for (auto [index, node] : llvm::enumerate(connected))
        tables[index] = node.release();
    });
  };
  OnRunStart = [](OrtEp *, const OrtRunOptions *run) noexcept -> OrtStatus * {
    currentRunOptions = run;
    return nullptr;
  };
  OnRunEnd = [](OrtEp *, const OrtRunOptions *, bool) noexcept -> OrtStatus * {
    currentRunOptions = nullptr;
    return nullptr;
  };
  ReleaseNodeComputeInfos = [](OrtEp *, OrtNodeComputeInfo **tables, size_t count) noexcept {
    for (OrtNodeComputeInfo *table : std::span(tables, count))
      delete static_cast<ClaimedNode *>(table);
  };
}

Factory::Factory() : OrtEpFactory{} {
  ort_version_supported = ORT_API_VERSION;
  GetName = [](const OrtEpFactory *) noexcept -> const char * { return providerName; };
  GetVendor = [](const OrtEpFactory *) noexcept -> const char * { return "tensorc"; };
  GetVendorId = [](const OrtEpFactory *) noexcept -> uint32_t { return 0; };
  GetVersion = [](const OrtEpFactory *) noexcept -> const char * { return TENSORC_VERSION; };
  GetSupportedDevices = [](OrtEpFactory *self, const OrtHardwareDevice *const *devices,
                           size_t count, OrtEpDevice **found, size_t room,
                           size_t *foundCount) noexcept {
    return guard([&] {
      *foundCount = 0;
      for (const OrtHardwareDevice *pointer : std::span(devices, count))
        if (Ort::ConstHardwareDevice device(pointer);
            device.Type() == OrtHardwareDeviceType_CPU && *foundCount < room)
          found[(*foundCount)++] = Ort::EpDevice(*self, device).release();
    });
  };
  CreateEp = [](OrtEpFactory *, const OrtHardwareDevice *const *, const OrtKeyValuePairs *const *,
                size_t, const OrtSessionOptions *session, const OrtLogger *logger,
                OrtEp **provider) noexcept {
    return guard(
        [&] { *provider = new Provider(readOptions(Ort::ConstSessionOptions(session)), logger); });
  };
  ReleaseEp = [](OrtEpFactory *, OrtEp *provider) noexcept {
    delete static_cast<Provider *>(provider);
  };

  // Tensors are in ordinary memory, and a run has finished when it returns.
  CreateAllocator = [](OrtEpFactory *, const OrtMemoryInfo *, const OrtKeyValuePairs *,
                       OrtAllocator **allocator) noexcept -> OrtStatus * {
    *allocator = nullptr;
    return nullptr;
  };
  ReleaseAllocator = [](OrtEpFactory *, OrtAllocator *) noexcept {};
  CreateDataTransfer = [](OrtEpFactory *, OrtDataTransferImpl **transfer) noexcept -> OrtStatus * {
    *transfer = nullptr;
    return nullptr;
  };
  IsStreamAware = [](const OrtEpFactory *) noexcept { return false; };
}

extern "C" [[gnu::visibility("default")]] OrtStatus *
CreateEpFactories(const char *, const OrtApiBase *base, const OrtLogger *, OrtEpFactory **factories,
                  size_t room, size_t *count) {
  const OrtApi *api = base->GetApi(ORT_API_VERSION);
  if (!api) {
    std::string message = "tensorc needs ONNX Runtime 1." + std::to_string(ORT_API_VERSION) +
                          " or later, but this is " + base->GetVersionString();
    return base->GetApi(1)->CreateStatus(ORT_FAIL, message.c_str());
  }
  Ort::InitApi(api);
  return guard([&] {
    *count = 0;
    if (room > 0)
      factories[(*count)++] = new Factory();
  });
}

extern "C" [[gnu::visibility("default")]] OrtStatus *ReleaseEpFactory(OrtEpFactory *factory) {
  delete static_cast<Factory *>(factory);
  return nullptr;
}
