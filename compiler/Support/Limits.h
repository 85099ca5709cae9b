// The limits that keep a small file from taking unbounded time or memory. docs/limits.md states
// them for users.
#pragma once

#include <cstdint>

namespace tensorc::limits {

/// Axes of any tensor of a model.
inline constexpr int64_t rank = 16;

/// Entries in a list of sizes, axes, pads or scales. Pads have two for each axis.
inline constexpr int64_t listLength = 2 * rank;

/// Spatial axes of an image that is read between its elements. Each multiplies the taps.
inline constexpr int64_t sampledAxes = 4;

/// Parts of a split whose sizes are listed.
inline constexpr int64_t parts = 1 << 14;

/// Bytes of a tensor, with each dynamic size at its least and an empty axis counted as 1.
inline constexpr int64_t tensorBytes = int64_t{1} << 48;

/// Bytes of all of a model's sparse tensors, once they are dense.
inline constexpr int64_t sparseBytes = int64_t{1} << 30;

/// Bodies and calls of functions inside one another.
inline constexpr int64_t nesting = 32;

/// Forks inside one another. Each makes two variants of the nodes whose ranks depend on a
/// condition.
inline constexpr int64_t forkNesting = 4;

/// Nodes of a model that is compiled a second time, for inputs that depart from their declarations.
inline constexpr int64_t nodesCompiledTwice = 64;

/// Brackets inside one another, in the formats that are parsed by recursion.
inline constexpr int64_t bracketNesting = 256;

/// Nodes of a model once its functions are inlined.
inline constexpr int64_t nodes = 1'000'000;

/// A body is imported again whenever a guess about its shapes fails. This is how many imports of a
/// node a model of `nodeCount` nodes may take in all.
constexpr int64_t getNodeImports(int64_t nodeCount) { return 5'000 + 200 * nodeCount; }

/// Folding may leave this many elements in constants, if the model had `elementCount`. What would
/// need more is computed at run time.
constexpr int64_t getConstantElements(int64_t elementCount) { return (1 << 24) + 2 * elementCount; }

/// What an archive of `packedBytes` may unpack to. Deflate cannot compress by more than 1032.
constexpr int64_t getUnpackedBytes(int64_t packedBytes) { return (1 << 24) + 2'000 * packedBytes; }

} // namespace tensorc::limits
