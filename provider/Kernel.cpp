#include "provider/Kernel.h"

#include "provider/Termination.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringSet.h"

#include <functional>
#include <random>

using namespace tensorc::provider;

bool tensorc::provider::mayNeedVariants(const Piece &piece) {
  llvm::StringSet<> names;
  for (Ort::ConstValueInfo input : piece.inputs) {
    if (!input.IsRequiredGraphInput() && !input.IsOptionalGraphInput())
      return true;
    for (const std::string &name : Declaration::read(input).axisNames)
      if (!name.empty() && !names.insert(name).second)
        return true;
  }
  return false;
}

namespace {
/// The memory for one run at a time.
class Context {
public:
  Context(const tensorc_model &model, int64_t threads) {
    tensorc_options options = tensorc_default_options();
    options.seed = std::random_device()();
    options.threads = threads;
    options.parallel_for = runOnSessionPool;
    options.executor = this;
    if (tensorc_status status = tensorc_context_create(&model, &options, &handle))
      throw Ort::Exception(tensorc_status_string(status), ORT_EP_FAIL);
  }
  Context(const Context &) = delete;
  ~Context() { tensorc_context_destroy(handle); }

  void check(tensorc_status status) const {
    if (status == TENSORC_CANCELLED)
      throw Ort::Exception("the run was cancelled, since its options say to terminate", ORT_FAIL);
    if (status != TENSORC_OK)
      throw Ort::Exception(tensorc_context_error(handle),
                           status == TENSORC_OUT_OF_MEMORY ? ORT_EP_FAIL : ORT_INVALID_ARGUMENT);
  }

  tensorc_context *handle = nullptr;
  OrtKernelContext *call = nullptr;

private:
  static void runOnSessionPool(void *self, tensorc_job job, void *argument, int32_t count) {
    auto work = [&](size_t index) { job(argument, static_cast<int32_t>(index)); };
    Ort::KernelContext(static_cast<Context *>(self)->call)
        .ParallelFor(
            [](void *data, size_t index) { (*static_cast<decltype(work) *>(data))(index); }, count,
            /*num_batch=*/0, &work);
  }
};

/// A call's inputs, as a compiled model takes them.
class Inputs {
public:
  void add(Ort::ConstValue value);

  llvm::SmallVector<tensorc_tensor, 4> tensors;

private:
  std::vector<std::pair<std::vector<std::string>, std::vector<tensorc_string>>> strings;
};
} // namespace

void Inputs::add(Ort::ConstValue value) {
  Ort::TensorTypeAndShapeInfo info = value.GetTensorTypeAndShapeInfo();
  tensorc_tensor &tensor = tensors.emplace_back();
  tensor.type = info.GetElementType();
  tensor.rank = static_cast<int32_t>(info.GetDimensionsCount());
  Ort::ThrowOnError(Ort::GetApi().GetDimensions(info, tensor.shape, TENSORC_MAX_RANK));
  if (tensor.type != TENSORC_STRING) {
    tensor.data = const_cast<void *>(value.GetTensorRawData());
    return;
  }
  auto &[texts, views] = strings.emplace_back();
  texts = readStrings(value);
  for (const std::string &text : texts)
    views.push_back({text.data(), text.size()});
  tensor.data = views.data();
}

static bool hasKnownShape(const tensorc_tensor &tensor) {
  return tensor.rank >= 0 &&
         std::all_of(tensor.shape, tensor.shape + tensor.rank, [](int64_t n) { return n >= 0; });
}

static bool overlap(const tensorc_tensor &a, const tensorc_tensor &b) {
  auto start = [](const tensorc_tensor &tensor) {
    return reinterpret_cast<uintptr_t>(tensor.data);
  };
  return start(a) < start(b) + tensorc_tensor_bytes(&b) &&
         start(b) < start(a) + tensorc_tensor_bytes(&a);
}

static void copyOut(const tensorc_tensor &from, Ort::UnownedValue to) {
  size_t bytes = tensorc_tensor_bytes(&from);
  if (from.type != TENSORC_STRING) {
    std::copy_n(static_cast<const char *>(from.data), bytes, to.GetTensorMutableData<char>());
    return;
  }
  const auto *strings = static_cast<const tensorc_string *>(from.data);
  for (size_t index = 0; index < bytes / sizeof *strings; ++index)
    std::copy_n(strings[index].data, strings[index].size,
                to.GetResizedStringTensorElementBuffer(index, strings[index].size));
}

/// One library for the piece.
class Kernel::Variant {
public:
  Variant(const Kernel &kernel, Library compiled)
      : library(std::move(compiled)), threads(kernel.options.threads) {
    auto locate = [](const auto &indices, const tensorc_port *port) {
      if (!indices.contains(port->name))
        throw std::runtime_error("ONNX Runtime does not connect '" + std::string(port->name) + "'");
      return indices.at(port->name);
    };
    for (const tensorc_port *port : std::span(library->inputs, library->input_count))
      inputIndices.push_back(locate(kernel.inputIndices, port));
    for (const tensorc_port *port : std::span(library->outputs, library->output_count))
      outputIndices.push_back(locate(kernel.outputIndices, port));
  }

  /// If the library does not take these shapes, `findOther` may give a variant that does.
  void run(Ort::KernelContext call, llvm::function_ref<Variant *()> findOther = {});

private:
  std::unique_ptr<Context> takeContext() {
    std::lock_guard lock(mutex);
    return idle.empty() ? std::make_unique<Context>(*library, threads) : idle.pop_back_val();
  }

  Library library;
  int64_t threads;
  /// For each port of the library, that of the node.
  std::vector<size_t> inputIndices, outputIndices;
  std::mutex mutex;
  llvm::SmallVector<std::unique_ptr<Context>> idle;
};

void Kernel::Variant::run(Ort::KernelContext call, llvm::function_ref<Variant *()> findOther) {
  std::unique_ptr<Context> context = takeContext();
  llvm::scope_exit giveBack([&] {
    std::lock_guard lock(mutex);
    idle.push_back(std::move(context));
  });
  context->call = call.GetOrtKernelContext();

  Inputs inputs;
  for (size_t index : inputIndices)
    inputs.add(call.GetInput(index));
  llvm::SmallVector<tensorc_tensor, 4> outputs(outputIndices.size());
  auto invoke = [&](auto function) {
    return function(context->handle, inputs.tensors.data(), inputs.tensors.size(), outputs.data(),
                    outputs.size());
  };
  tensorc_status status = invoke(tensorc_output_shapes);
  if (Variant *other = status == TENSORC_BAD_SHAPE && findOther ? findOther() : nullptr)
    return other->run(call);
  context->check(status);

  // A result goes straight to ONNX Runtime's buffer, unless the caller bound an input to that too.
  for (auto [output, index] : llvm::zip(outputs, outputIndices)) {
    if (!hasKnownShape(output) || output.type == TENSORC_STRING)
      continue;
    output.data = call.GetOutput(index, output.shape, output.rank).GetTensorMutableRawData();
    if (llvm::any_of(inputs.tensors, std::bind_front(overlap, std::cref(output))))
      output.data = nullptr;
  }
  TerminationWatch watch(context->handle);
  context->check(invoke(tensorc_run));
  for (auto [output, index] : llvm::zip(outputs, outputIndices))
    if (output.flags & TENSORC_CONTEXT_OWNED)
      copyOut(output, call.GetOutput(index, output.shape, output.rank));
}

Kernel::Kernel(Ort::ConstNode node, Source model, Library library, const Options &options)
    : source(std::move(model)), options(options) {
  for (auto [index, input] : llvm::enumerate(node.GetInputs()))
    inputIndices[input.GetName()] = index;
  for (auto [index, output] : llvm::enumerate(node.GetOutputs()))
    outputIndices[output.GetName()] = index;
  declared = std::make_unique<Variant>(*this, std::move(library));
}

Kernel::~Kernel() = default;

Kernel::Variant *Kernel::findVariant(Ort::KernelContext call) {
  std::lock_guard lock(variantsMutex);
  bool departs = false;
  std::unordered_map<std::string, int64_t> namedSizes;
  std::vector<std::vector<int64_t>> loosened;
  for (const Declaration &input : source.inputs) {
    std::vector<int64_t> shape =
        call.GetInput(inputIndices.at(input.name)).GetTensorTypeAndShapeInfo().GetShape();
    std::vector<int64_t> &sizes = loosened.emplace_back(shape.size(), -1);
    if (shape.size() != input.sizes.size()) {
      departs = true;
      continue;
    }
    for (auto [size, actual, stated, name] :
         llvm::zip(sizes, shape, input.sizes, input.axisNames)) {
      if (actual == stated)
        size = stated;
      else if (stated >= 0 ||
               (!name.empty() && namedSizes.emplace(name, actual).first->second != actual))
        departs = true;
    }
  }
  if (!departs)
    return nullptr;

  std::unique_ptr<Variant> &variant = variants[loosened];
  if (!variant) {
    Source changed = source;
    for (auto [input, sizes] : llvm::zip(changed.inputs, loosened)) {
      input.sizes = sizes;
      input.axisNames.assign(sizes.size(), "");
    }
    // ONNX Runtime has moved its constants since it showed us the graph.
    for (Weight &weight : changed.weights) {
      const void *data = call.GetInput(inputIndices.at(weight.name)).GetTensorRawData();
      weight.bytes = {static_cast<const char *>(data), weight.bytes.size()};
    }
    variant = std::make_unique<Variant>(*this, compile(changed, options));
  }
  return variant.get();
}

void Kernel::run(OrtKernelContext *call) {
  Ort::KernelContext context(call);
  declared->run(context, [&] { return findVariant(context); });
}
