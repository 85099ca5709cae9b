// The last part of a sweep: from the code of each row's leaf in each tree to the rows' scores.
#pragma once

#include "compiler/Forest/ForestKernel.h"

namespace tensorc {

struct CodedLeaves {
  /// For each place in each grove, the scores of the leaf that has each code.
  ArrayRef<double> scores;
  int64_t codeBits;
  /// For each tree of the current grove, a byte for each of `blockRows`.
  FlatBuffer codes;
  int64_t blockRows;
};

/// Gives `rows` their scores, in a loop over the groves. `findCodes` fills the codes for a grove.
void emitLeafLookup(ForestKernel &kernel, const TaskRows &rows, const CodedLeaves &leaves,
                    function_ref<void(const Index &grove)> findCodes);

} // namespace tensorc
