#include "frontends/OpenVino/Spelling.h"

#include "llvm/ADT/StringSwitch.h"

namespace tensorc::openvino {

FailureOr<Type> parseElementType(Builder &b, StringRef text) {
  std::string lower = text.trim().lower();
  StringRef name = lower;
  if (name.size() > 1 && (name[0] == 'i' || name[0] == 'u')) {
    unsigned width = 0;
    if (!name.drop_front().getAsInteger(10, width) &&
        llvm::is_contained({2U, 4U, 8U, 16U, 32U, 64U}, width))
      return Type(name[0] == 'i' ? b.getIntegerType(width) : b.getIntegerType(width, false));
  }
  Type type = llvm::StringSwitch<Type>(name)
                  .Cases({"boolean", "bool"}, b.getI1Type())
                  .Cases({"f16", "fp16"}, b.getF16Type())
                  .Cases({"f32", "fp32"}, b.getF32Type())
                  .Cases({"f64", "fp64"}, b.getF64Type())
                  .Case("bf16", b.getBF16Type())
                  .Case("f8e4m3", b.getType<Float8E4M3FNType>())
                  .Case("f8e5m2", b.getType<Float8E5M2Type>())
                  .Case("f8e8m0", b.getType<Float8E8M0FNUType>())
                  .Case("f4e2m1", b.getType<Float4E2M1FNType>())
                  .Default(nullptr);
  if (!type)
    return b.error("the element type '" + text + "' is not supported");
  return type;
}

SmallVector<StringRef> splitList(StringRef text) {
  if (text.trim().empty())
    return {};
  return llvm::map_to_vector(llvm::split(text, ','), [](StringRef item) { return item.trim(); });
}

static std::optional<Axis> parseAxis(StringRef text) {
  auto parseSize = [](StringRef digits, int64_t &size) {
    digits = digits.trim();
    return digits.empty() || digits == "?" || digits == "-1" ||
           (!digits.getAsInteger(10, size) && size >= 0);
  };
  Axis axis;
  if (!text.contains(".."))
    return !text.empty() && parseSize(text, axis.size) ? std::optional(axis) : std::nullopt;
  auto [min, max] = text.split("..");
  if (!parseSize(min, axis.min) || !parseSize(max, axis.max) || axis.min > axis.max)
    return std::nullopt;
  return axis.min == axis.max ? Axis{.size = axis.min} : axis;
}

FailureOr<std::optional<std::vector<Axis>>> parseShape(Builder &b, StringRef text) {
  std::optional<std::vector<Axis>> axes;
  StringRef list = text.trim("[] \t\r\n");
  if (list == "...")
    return axes;
  axes.emplace();
  for (StringRef item : splitList(list)) {
    std::optional<Axis> axis = parseAxis(item);
    if (!axis)
      return b.error("'" + text + "' is not a shape");
    axes->push_back(*axis);
  }
  return axes;
}

} // namespace tensorc::openvino
