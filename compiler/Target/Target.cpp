#include "compiler/Target/Target.h"

#include "llvm/ADT/StringExtras.h"

using namespace tensorc;

bool Target::has(StringRef feature) const {
  return llvm::any_of(llvm::split(features, ','), [&](StringRef listed) {
    return listed.consume_front("+") && listed == feature;
  });
}
