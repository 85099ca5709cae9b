#include "frontends/Onnx/Ops/Ml/Attributes.h"

#include "compiler/Support/Tables.h"
#include "frontends/Builder/Classical/Lookup.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Text/Strings.h"

namespace tensorc {

FailureOr<Tensor> readRows(Node &node, Builder &b, size_t input) {
  const Tensor &x = node.input(input);
  if (x.getRank() != 1 && x.getRank() != 2)
    return b.error("its input must be a row of features or a matrix of rows, but has shape " +
                   toString(x.shape));
  return x.getRank() == 1 ? reshape(b, x, {1, x.shape[0]}) : x;
}

std::vector<double> readReals(Node &node, Builder &b, StringRef name, StringRef tensorName) {
  SmallVector<double> listed = name.empty() ? SmallVector<double>() : node.reals(name);
  if (tensorName.empty() || !node.has(tensorName))
    return {listed.begin(), listed.end()};
  FailureOr<Tensor> tensor = node.tensor(tensorName);
  if (failed(tensor))
    return {};
  if (!listed.empty())
    (void)b.error("it has both '" + name + "' and '" + tensorName + "'");
  else if (!isFloat(tensor->elementType) || isNarrow(tensor->elementType))
    (void)b.error("'" + tensorName + "' must hold floats, but is " +
                  getTypeName(tensor->elementType));
  return b.hasFailed() ? std::vector<double>() : readFloatTable(getConstantTensor(tensor->value));
}

LogicalResult checkCount(Builder &b, StringRef name, size_t count, size_t expected) {
  if (count == expected)
    return success();
  return b.error("'" + name + "' has " + Twine(count) + " entries, but should have " +
                 Twine(expected));
}

FailureOr<Tensor> readWeights(Node &node, Builder &b, StringRef name, ArrayRef<int64_t> shape) {
  SmallVector<double> values = node.reals(name);
  uint64_t known = 1;
  for (int64_t size : shape)
    known = llvm::SaturatingMultiply<uint64_t>(known, size == -1 ? 1 : size);
  if (!llvm::is_contained(shape, -1) && failed(checkCount(b, name, values.size(), known)))
    return failure();
  if (values.empty() || known == 0 || values.size() % known != 0)
    return b.error("'" + name + "' has " + Twine(values.size()) +
                   " entries, but should have a positive multiple of " + Twine(known));
  Shape sizes(shape);
  llvm::replace(sizes, Dim(-1), Dim(values.size() / known));
  return reshape(b, createVector(b, values, b.getF32Type()), sizes);
}

FailureOr<Tensor> readList(Node &node, Builder &b, const ListNames &names) {
  Tensors lists;
  SmallVector<StringRef> choices;
  auto offer = [&](StringRef name, function_ref<FailureOr<Tensor>()> read) {
    if (name.empty())
      return;
    choices.push_back(name);
    if (!node.has(name))
      return;
    if (FailureOr<Tensor> list = read(); succeeded(list) && !list->isStaticallyEmpty())
      lists.push_back(*list);
  };
  offer(names.strings, [&] { return createStrings(b, node.strings(names.strings)); });
  offer(names.integers, [&] { return createVector(b, readIntegers(node, names.integers)); });
  offer(names.floats, [&] { return createVector(b, node.reals(names.floats), b.getF32Type()); });
  offer(names.tensor, [&] { return node.tensor(names.tensor); });
  if (lists.size() != 1 || lists[0].getRank() != 1)
    return b.error("it needs a list in exactly one of '" + llvm::join(choices, "', '") + "'");
  return lists[0];
}

ScoreTransform readTransform(Node &node) {
  using enum ScoreTransform;
  return node.choice<ScoreTransform>("post_transform", {{"NONE", None},
                                                        {"SOFTMAX", Softmax},
                                                        {"LOGISTIC", Logistic},
                                                        {"SOFTMAX_ZERO", SoftmaxZero},
                                                        {"PROBIT", Probit}});
}

} // namespace tensorc
