// NumPy's .npy format, versions 1 to 3.
#pragma once

#include "cli/Data/Array.h"

namespace tensorc {

/// Either byte order and either axis order is read.
Expected<Array> parseNpy(StringRef contents);

/// Types that NumPy lacks are written as plain bytes, as `numpy.save` does for those of ml_dtypes.
void printNpy(const Array &array, raw_ostream &os);

} // namespace tensorc
