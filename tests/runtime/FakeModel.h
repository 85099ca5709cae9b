// A model whose generated code is a C++ function, so that the runtime is tested with no compiler.
#pragma once

#include "tensorc/abi.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <deque>
#include <functional>
#include <string>
#include <vector>

inline tensorc_axis fixed(int64_t size) { return {size, size, size, ""}; }
inline tensorc_axis named(const char *name, int64_t min = 0, int64_t max = INT64_MAX) {
  return {-1, min, max, name};
}

inline tensorc_tensor view(float *data, const std::vector<int64_t> &shape,
                           const int64_t *strides = nullptr) {
  tensorc_tensor tensor = {data, TENSORC_F32, static_cast<int32_t>(shape.size()), {}, strides, 0};
  std::ranges::copy(shape, tensor.shape);
  return tensor;
}

inline std::vector<float> elements(const tensorc_tensor &dense) {
  const auto *data = static_cast<const float *>(dense.data);
  return {data, data + tensorc_tensor_bytes(&dense) / sizeof(float)};
}

class FakeModel : public testing::Test {
protected:
  ~FakeModel() override { tensorc_context_destroy(context); }

  void addInput(const char *name, const std::vector<tensorc_axis> &shape) {
    inputs.push_back(bind(arguments, name, shape, TENSORC_ROLE_PORT, inputs.size()));
  }
  void addOutput(const char *name, const std::vector<tensorc_axis> &shape) {
    outputs.push_back(bind(results, name, shape, TENSORC_ROLE_PORT, outputs.size()));
  }
  /// Adds two arguments, the old value and the flag, and one result.
  void addState(const char *name, const std::vector<tensorc_axis> &shape) {
    bind(results, name, shape, TENSORC_ROLE_STATE, states.size());
    const tensorc_port *port = bind(arguments, name, shape, TENSORC_ROLE_STATE, states.size());
    bind(arguments, name, {}, TENSORC_ROLE_FRESH, states.size());
    states.push_back(port);
  }

  tensorc_status create() {
    tensorc_context_destroy(context);
    current = this;
    program = {.model = {sizeof(tensorc_model), TENSORC_ABI_VERSION, &tensorc_rt_functions, "fake",
                         inputs.size(), inputs.data(), outputs.size(), outputs.data(),
                         states.size(), states.data()},
               .argument_count = arguments.size(),
               .arguments = arguments.data(),
               .result_count = results.size(),
               .results = results.data(),
               .symbol_count = symbolNames.size(),
               .variant_count = variants.size(),
               .variants = variants.data()};
    return tensorc_context_create(&program.model, &options, &context);
  }

  /// Leaves the outputs in `given`.
  tensorc_status run(const std::vector<tensorc_tensor> &feed = {}) {
    if (!context)
      EXPECT_EQ(create(), TENSORC_OK);
    given.resize(outputs.size());
    return tensorc_run(context, feed.data(), feed.size(), given.data(), given.size());
  }

  const tensorc_model *getModel() const { return &program.model; }
  std::string error() const { return tensorc_context_error(context); }

  tensorc_context_info query() const {
    tensorc_context_info info;
    EXPECT_EQ(tensorc_context_query(context, &info), TENSORC_OK);
    return info;
  }

  /// The generated code, which reads the three fields below.
  std::function<int32_t()> body = [] { return 0; };
  tensorc_call *call = nullptr;
  const float *const *data = nullptr;
  const int64_t *const *shapes = nullptr;

  std::vector<tensorc_variant> variants = {{"any", runBody, copyFirstShape, {}, 0, nullptr}};
  tensorc_options options = tensorc_default_options();
  tensorc_context *context = nullptr;
  std::vector<tensorc_tensor> given;

private:
  static int32_t runBody(tensorc_call *call, void *const *data, const int64_t *const *shapes) {
    current->call = call;
    current->data = reinterpret_cast<const float *const *>(data);
    current->shapes = shapes;
    return current->body();
  }

  static int32_t copyFirstShape(tensorc_call *, const int64_t *const *from, int64_t *const *to) {
    std::copy_n(from[0], current->inputs[0]->rank, to[0]);
    return 0;
  }

  const tensorc_port *bind(std::vector<tensorc_binding> &bindings, const char *name,
                           const std::vector<tensorc_axis> &shape, int32_t role, size_t index) {
    std::vector<int32_t> &numbers = symbols.emplace_back();
    for (const tensorc_axis &axis : shape) {
      auto found = std::ranges::find(symbolNames, axis.name);
      numbers.push_back(axis.name[0] ? static_cast<int32_t>(found - symbolNames.begin()) : -1);
      if (found == symbolNames.end())
        symbolNames.emplace_back(axis.name);
    }
    ports.push_back({sizeof(tensorc_port), name, TENSORC_F32, static_cast<int32_t>(shape.size()),
                     axes.emplace_back(shape).data()});
    bindings.push_back({&ports.back(), role, static_cast<int32_t>(index), numbers.data()});
    return &ports.back();
  }

  static inline FakeModel *current = nullptr;
  tensorc_program program = {};
  std::deque<std::vector<tensorc_axis>> axes;
  std::deque<std::vector<int32_t>> symbols;
  std::deque<tensorc_port> ports;
  std::vector<std::string> symbolNames;
  std::vector<const tensorc_port *> inputs, outputs, states;
  std::vector<tensorc_binding> arguments, results;
};
