// Schedules apart from their kernels: to store them, and to search among them.
#pragma once

#include "compiler/Dialect/Attributes.h"
#include "compiler/Tile/TiledFunction.h"

namespace tensorc {

/// All that `--tensorc-choose-schedules` writes on one kernel.
struct KernelSchedule {
  static KernelSchedule read(func::FuncOp kernel);
  /// The kernel must have as many generics as there are `gemms`.
  void write(func::FuncOp kernel) const;
  bool operator==(const KernelSchedule &) const = default;

  ScheduleAttr schedule;
  /// One for each generic, and null for those that are no product.
  SmallVector<GemmAttr> gemms;
};

/// Tells kernels apart by what they compute, whatever their name and schedule.
std::string getFingerprint(func::FuncOp kernel);

/// The schedules that suit `kernel` and are one step from `from`, the most promising first.
SmallVector<KernelSchedule> listCandidates(const KernelCalls &kernel, const KernelSchedule &from,
                                           bool hasThreads);

} // namespace tensorc
