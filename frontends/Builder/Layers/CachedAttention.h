// A decoder's self-attention, over a cache that each batch entry has filled to its own
// length.
#pragma once

#include "frontends/Builder/Layers/Attention.h"
#include "frontends/Builder/Layers/Rotary.h"

namespace tensorc {

struct KeyValueCache {
  /// `[batch, heads, capacity, features]`, or neither for an empty cache.
  std::optional<Tensor> keys;
  std::optional<Tensor> values;
  /// `[batch]`: the position of each entry's last token, once the new ones are in. Without it, all
  /// have the full length.
  std::optional<Tensor> lastPositions;
  /// The greatest length among them. If the new tokens are that many, they start every entry, and
  /// the shorter entries are padded at the end.
  Dim length;
  /// Whether the cache keeps its capacity, and holds only the latest tokens, from its first row on.
  /// When it is full, it drops all that the band no longer reaches.
  bool slides = false;
  /// For a cache of integers: one scale, or one for each head and feature.
  std::optional<Tensor> keyScale;
  std::optional<Tensor> valueScale;
  /// `i8` holds 8 bits. `ui8` holds two fields of 4, low bits first, whose zero point is 8.
  int64_t bits = 8;
};

/// Which square blocks of positions are seen.
struct BlockMask {
  /// `[layouts, query blocks, key blocks]`. The heads take the layouts by turns.
  Tensor isSeen;
  int64_t size;
};

struct CachedAttentionOptions {
  AttentionOptions attention;
  /// Applies to the new queries and keys. Without positions, those in the cache are used.
  /// If the new tokens start every entry, they count on from the very first position alone.
  std::optional<RotaryOptions> rotary;
  Band band;
  /// Is added to the scores. Its last axis is the position of a key.
  std::optional<Tensor> bias;
  std::optional<BlockMask> blocks;
};

struct CachedAttentionResult {
  Tensor output;
  /// The cache with the new tokens, grown if it was too short.
  Tensor keys;
  Tensor values;
};

FailureOr<CachedAttentionResult> cachedAttention(Builder &b, Tensor queries, Tensor keys,
                                                 const Tensor &values, const KeyValueCache &cache,
                                                 CachedAttentionOptions options);

} // namespace tensorc
