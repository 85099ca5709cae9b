// Finds which of the axes that share a name a model treats as one size. A file's names are only
// hints, so the others may be compiled apart, at no cost.
#pragma once

#include "compiler/Support/Signature.h"
#include "frontends/Builder/Control/Datum.h"
#include "frontends/Builder/Core/Builder.h"
#include "frontends/Builder/Model/ImportOptions.h"

namespace tensorc {

/// Watches a trial import in which each such axis has a symbol of its own. Two of them are tied if
/// a check makes them equal, or if they are broadcast, where knowing that they agree saves copies.
class Ties {
public:
  /// A name that `options` bounds or gives is the user's promise, and is left alone.
  Ties(ArrayRef<Port> ports, const ImportOptions &options);

  bool isEmpty() const { return members.empty(); }
  /// Gives each axis a group of its own.
  void loosenAll(MutableArrayRef<Port> ports) const;

  /// Call these before and after the trial. It starts from the ties that have been made.
  void watch(Builder &b, ArrayRef<Datum> inputs);
  void conclude(const Builder &b);

  /// Ties the axes that one of two lists of sizes mentions to those that only the other does.
  void tieAcross(Builder &b, ArrayRef<Dim> first, ArrayRef<Dim> second);
  /// Ties inputs that are declared alike, if there are as many as the layers of a cache have.
  void tieSiblings(ArrayRef<Port> ports);

  /// Whether each name is one size, so that a trial can make no more ties.
  bool isComplete() const;
  /// Gives the axes that are tied one group.
  void apply(MutableArrayRef<Port> ports) const;
  /// Whether a broadcast has tied some, which the model would therefore take unequal.
  bool hasLooseTies() const { return llvm::any_of(members, std::mem_fn(&Member::isBroadcast)); }
  /// Gives those a group each again.
  void loosenBroadcasts(MutableArrayRef<Port> ports) const;
  /// The condition that all the axes that are tied agree.
  Condition findAgreement(ArrayRef<Datum> inputs) const;

private:
  struct Member {
    size_t port, axis;
    std::string name;
    /// The first member that it is tied to.
    size_t leader;
    bool isBroadcast = false;
    Dim symbol;
  };
  static bool isMentioned(const Member &member, ArrayRef<Dim> sizes);
  void tie(size_t first, size_t second, bool isBroadcast);
  void tieBroadcast(Builder &b, const Dim &x, const Dim &y);
  /// Numbers the groups of each name from 0. Members are in one group if `getKey` agrees.
  void regroup(MutableArrayRef<Port> ports, function_ref<size_t(size_t)> getKey) const;

  std::vector<Member> members;
};

} // namespace tensorc
