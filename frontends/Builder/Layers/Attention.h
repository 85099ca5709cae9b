// Scaled dot-product attention. Its operands are `[batch, heads, steps, features]`.
#pragma once

#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

/// Between `[batch, steps, heads * features]` and that form.
FailureOr<Tensor> splitHeads(Builder &b, const Tensor &x, const Dim &heads);
Tensor mergeHeads(Builder &b, const Tensor &x);

/// The `[queries, keys]` mask that lets query `i` see the keys up to `i + offset`.
Tensor causalMask(Builder &b, const Dim &queries, const Dim &keys, const Dim &offset);

/// How many keys before and after its own position a query sees. None means all.
struct Band {
  std::optional<int64_t> before;
  std::optional<int64_t> after;
};
/// The `[batch, 1, queries, keys]` mask in which query `i` of an entry stands at `starts[entry] +
/// i`.
Tensor bandMask(Builder &b, const Tensor &starts, const Dim &queries, const Dim &keys,
                const Band &band);

/// Adds `penalty` to the scores of the keys at which `mask` is not positive.
Tensor penaltyMask(Builder &b, const Tensor &mask, double penalty);

/// The scores as they are after each step.
enum class ScoreStage : uint8_t { Scaled, Capped, Masked, Normalized };

struct AttentionOptions {
  /// The default is one over the root of the number of features.
  std::optional<double> scale;
  /// If positive, scores go through `softcap * tanh(score / softcap)`.
  double softcap = 0;
  /// Each broadcasts to `[batch, heads, queries, keys]`. Bools say which keys are seen, and numbers
  /// are added to the scores. A query that sees no key gives zeros.
  Tensors masks;
  /// `[batch]`: how many keys each entry has. The rest is spare room, which may hold anything.
  std::optional<Tensor> keyCounts;
  /// `[heads]`: the score of one more key, whose value is zero.
  std::optional<Tensor> sinks;
  std::optional<ScoreStage> wantedScores;
};

struct AttentionResult {
  Tensor output;
  Tensor scores;
};

/// There may be several heads of queries for each head of keys and values, which is not repeated.
FailureOr<AttentionResult> attention(Builder &b, const Tensor &queries, const Tensor &keys,
                                     const Tensor &values, const AttentionOptions &options);

/// The same for `[batch..., steps, features]` with at least one batch axis. The batch axes of the
/// operands and the masks broadcast as in NumPy.
FailureOr<Tensor> broadcastAttention(Builder &b, const Tensor &queries, const Tensor &keys,
                                     const Tensor &values, AttentionOptions options);

} // namespace tensorc
