// A step halves or doubles one limit, or makes another choice of algorithm. None lengthens a block
// of a sum, so every candidate keeps the bounds of docs/accuracy.md.

#include "compiler/Tile/Candidates.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

using namespace tensorc;
using linalg::GenericOp;

KernelSchedule KernelSchedule::read(func::FuncOp kernel) {
  return {kernel->getAttrOfType<ScheduleAttr>(scheduleName),
          llvm::map_to_vector(kernel.getOps<GenericOp>(),
                              [](GenericOp op) { return op->getAttrOfType<GemmAttr>(gemmName); })};
}

void KernelSchedule::write(func::FuncOp kernel) const {
  auto set = [](Operation *op, StringRef name, Attribute value) {
    value ? op->setAttr(name, value) : (void)op->removeAttr(name);
  };
  set(kernel, scheduleName, schedule);
  for (auto [op, gemm] : llvm::zip_equal(kernel.getOps<GenericOp>(), gemms))
    set(op, gemmName, gemm);
}

std::string tensorc::getFingerprint(func::FuncOp kernel) {
  OwningOpRef<func::FuncOp> plain = kernel.clone();
  plain->setName("kernel");
  KernelSchedule{{}, SmallVector<GemmAttr>(KernelSchedule::read(kernel).gemms.size())}.write(
      *plain);
  std::string text;
  llvm::raw_string_ostream os(text);
  plain->print(os, OpPrintingFlags().printGenericOpForm().useLocalScope());
  return llvm::utohexstr(llvm::xxh3_64bits(text), /*LowerCase=*/true, /*Width=*/16);
}

static int64_t scale(int64_t size, double factor) {
  return std::clamp<int64_t>(std::llround(double(size) * factor), 1, 1 << 24);
}

static std::optional<int64_t> scale(std::optional<int64_t> size, double factor) {
  return size ? std::optional(scale(*size, factor)) : std::nullopt;
}

namespace {
class Neighbours {
public:
  explicit Neighbours(const KernelSchedule &from) : from(from), s(from.schedule) {}

  void addRoom(double factor) { add(s.getAlgorithm(), s.getCuts(), factor, 1); }
  void addTasks(double factor) { add(s.getAlgorithm(), s.getCuts(), 1, factor); }

  void addOtherWinograd() {
    if (s.getAlgorithm() == Algorithm::Winograd2)
      add(Algorithm::Winograd4, s.getCuts(), 1, 1);
    else if (s.getAlgorithm() == Algorithm::Winograd4)
      add(Algorithm::Winograd2, s.getCuts(), 1, 1);
  }

  /// Only a cut that has limits of its own.
  void addCuts(double factor) {
    for (auto [position, cut] : llvm::enumerate(s.getCuts())) {
      int64_t least = scale(cut.getLeast(), factor);
      if (cut.getLeast() == 1 || least < cut.getStep())
        continue;
      SmallVector<CutAttr> cuts(s.getCuts());
      cuts[position] = CutAttr::get(s.getContext(), cut.getAxis(), least,
                                    scale(cut.getMost(), factor), cut.getStep());
      add(s.getAlgorithm(), cuts, 1, 1);
    }
  }

  void addGemms() {
    constexpr int64_t leastDepth = 256;
    for (auto [position, gemm] : llvm::enumerate(from.gemms)) {
      if (!gemm)
        continue;
      auto addGemm = [&](std::optional<int64_t> depth, bool gathers, bool skips) {
        list.emplace_back(from).gemms[position] =
            GemmAttr::get(s.getContext(), gemm.getMicroKernel(), depth, gathers, skips,
                          gemm.getFindsOutliers(), gemm.getStoredAs(), gemm.getStreams());
      };
      // A convolution reads its windows in one of three ways.
      for (auto [gathers, skips] : {std::pair(false, false), {true, false}, {false, true}})
        addGemm(gemm.getBlockDepth(), gathers, skips);
      if (gemm.getBlockDepth() >= 2 * leastDepth)
        addGemm(*gemm.getBlockDepth() / 2, gemm.getGathersWindows(), gemm.getSkipsPadding());
    }
  }

  SmallVector<KernelSchedule> list;

private:
  void add(Algorithm algorithm, ArrayRef<CutAttr> cuts, double room, double tasks) {
    list.emplace_back(from).schedule = ScheduleAttr::get(
        s.getContext(), algorithm, cuts, scale(s.getElements(), room),
        s.getLeastPoints() == 1 ? 1 : scale(s.getLeastPoints(), room),
        scale(s.getMostPoints(), room), s.getParallelAxis(), scale(s.getTasksPerThread(), tasks));
  }

  const KernelSchedule &from;
  ScheduleAttr s;
};
} // namespace

static bool suits(const KernelCalls &source, const KernelSchedule &candidate) {
  func::FuncOp kernel = source.function;
  ScopedDiagnosticHandler silence(kernel.getContext(), [](Diagnostic &) { return success(); });
  KernelSchedule own = KernelSchedule::read(kernel);
  candidate.write(kernel);
  bool isSuited = succeeded(checkSchedule(TiledFunction(source).kernel, source.calls,
                                          candidate.schedule, kernel.getLoc()));
  own.write(kernel);
  return isSuited;
}

SmallVector<KernelSchedule> tensorc::listCandidates(const KernelCalls &kernel,
                                                    const KernelSchedule &from, bool hasThreads) {
  Neighbours neighbours(from);
  neighbours.addOtherWinograd();
  for (double factor : {2.0, 0.5})
    neighbours.addRoom(factor);
  for (double factor : {2.0, 0.5})
    neighbours.addCuts(factor);
  neighbours.addGemms();
  if (hasThreads && from.schedule.getParallelAxis())
    for (double factor : {0.5, 2.0})
      neighbours.addTasks(factor);
  for (double factor : {4.0, 0.25})
    neighbours.addRoom(factor);
  llvm::erase_if(neighbours.list, [&](const KernelSchedule &candidate) {
    return candidate == from || !suits(kernel, candidate);
  });
  return std::move(neighbours.list);
}
