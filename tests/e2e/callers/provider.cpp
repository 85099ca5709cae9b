// Runs a model in ONNX Runtime through the provider, on inputs of ones, and with nothing left to
// ONNX Runtime's own kernels. It prints the first output, and the median seconds of the runs.
//
//   provider LIBRARY MODEL THREADS RUNS SIZE...     with a SIZE for each dynamic axis of an input
#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <chrono>
#include <cstdio>

static Ort::Value makeOnes(const Ort::TypeInfo &type, char **sizes) {
  Ort::ConstTensorTypeAndShapeInfo info = type.GetTensorTypeAndShapeInfo();
  std::vector<int64_t> shape = info.GetShape();
  for (int64_t &size : shape)
    if (size < 0)
      size = std::stoll(*sizes++);
  Ort::Value value = Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), shape.data(),
                                              shape.size(), info.GetElementType());
  size_t count = value.GetTensorTypeAndShapeInfo().GetElementCount();
  if (info.GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64)
    std::fill_n(value.GetTensorMutableData<int64_t>(), count, 1);
  else
    std::fill_n(value.GetTensorMutableData<float>(), count, 1.0f);
  return value;
}

static void run(Ort::Env &env, char **argv) {
  std::vector<Ort::ConstEpDevice> devices = env.GetEpDevices();
  std::erase_if(devices, [](Ort::ConstEpDevice device) {
    return device.EpName() != std::string("TensorcExecutionProvider");
  });
  Ort::SessionOptions options;
  options.AppendExecutionProvider_V2(env, devices, {{"threads", argv[3]}});
  options.SetIntraOpNumThreads(std::stoi(argv[3]));
  options.AddConfigEntry("session.disable_cpu_ep_fallback", "1");
  Ort::Session session(env, argv[2], options);

  Ort::IoBinding binding(session);
  std::vector<std::string> names = session.GetInputNames();
  for (size_t index = 0; index < names.size(); ++index)
    binding.BindInput(names[index].c_str(), makeOnes(session.GetInputTypeInfo(index), argv + 5));
  binding.BindOutput(session.GetOutputNames().front().c_str(),
                     Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault));

  std::vector<double> seconds(std::stoi(argv[4]));
  for (double &taken : seconds) {
    auto start = std::chrono::steady_clock::now();
    session.Run(Ort::RunOptions(), binding);
    taken = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  Ort::Value output = std::move(binding.GetOutputValues().front());
  for (size_t index = 0; index < output.GetTensorTypeAndShapeInfo().GetElementCount(); ++index)
    std::printf("%.9g ", output.GetTensorData<float>()[index]);
  std::ranges::sort(seconds);
  std::printf("\n%g\n", seconds[seconds.size() / 2]);
}

int main(int, char **argv) {
  Ort::Env env;
  env.RegisterExecutionProviderLibrary("tensorc", argv[1]);
  run(env, argv);
  env.UnregisterExecutionProviderLibrary("tensorc");
}
