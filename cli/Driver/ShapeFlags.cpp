#include "cli/Driver/ShapeFlags.h"

#include "llvm/ADT/StringExtras.h"

using namespace tensorc;

static bool parseSize(StringRef text, int64_t &size) {
  return !text.trim().getAsInteger(10, size) && size >= 0;
}

Error tensorc::parseDimFlag(StringRef text, ImportOptions &options) {
  auto [name, value] = text.rsplit('=');
  ImportOptions::Range range;
  bool isValid = false;
  if (value.contains("..")) {
    auto [min, max] = value.split("..");
    isValid =
        (min.empty() || parseSize(min, range.min)) && (max.empty() || parseSize(max, range.max));
  } else {
    isValid = parseSize(value, range.min);
    range.max = range.min;
  }
  if (name.empty() || !isValid)
    return makeError("'{0}' is not NAME=SIZE or NAME=MIN..MAX, with sizes of 0 or more", text);
  if (range.min > range.max)
    return makeError("in '{0}', the lower bound is above the upper", text);
  options.dims[name.str()] = range;
  return Error::success();
}

static std::optional<Axis> parseAxis(StringRef text) {
  if (text == "?" || text == "-1")
    return Axis{};
  if (int64_t size = 0; parseSize(text, size))
    return Axis{.size = size};
  // Such as 1x3x224x224, 2.5 or -2: a slip, far more often than a name.
  if (text.empty() || llvm::isDigit(text.front()) || text.front() == '-')
    return std::nullopt;
  return Axis{.name = text.str()};
}

std::string tensorc::spellAxis(const Axis &axis) {
  if (ShapedType::isStatic(axis.size))
    return std::to_string(axis.size);
  StringRef name = axis.name;
  std::optional<Axis> parsed = parseAxis(name.trim().ltrim("[(").rtrim("])"));
  return parsed && parsed->name == name && name.find_first_of(",=") == StringRef::npos &&
                 !name.empty()
             ? axis.name
             : "?";
}

Error tensorc::parseShapeFlag(StringRef text, ImportOptions &options) {
  auto [name, value] = text.rsplit('=');
  if (name.empty() || !text.contains('='))
    return makeError("'{0}' is not INPUT=D,D,..., such as image=n,3,224,224", text);
  value = value.trim().ltrim("[(").rtrim("])");
  std::vector<Axis> axes;
  if (!value.empty()) {
    for (StringRef part : llvm::split(value, ',')) {
      std::optional<Axis> axis = parseAxis(part.trim());
      if (!axis)
        return makeError("in '{0}', '{1}' is not a size, a name or ?; commas part the axes", text,
                         part);
      axes.push_back(*axis);
    }
  }
  options.shapes[name.str()] = std::move(axes);
  return Error::success();
}
