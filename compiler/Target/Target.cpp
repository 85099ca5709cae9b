#include "compiler/Target/Target.h"

using namespace tensorc;

bool Target::has(StringRef feature) const {
  for (size_t at = 0; (at = features.find(feature, at + 1)) != std::string::npos;)
    if (size_t end = at + feature.size();
        features[at - 1] == '+' && (end == features.size() || features[end] == ','))
      return true;
  return false;
}
