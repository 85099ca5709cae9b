#include "cli/Execute/ProfileReport.h"

#include "cli/Explain/Locations.h"
#include "cli/Text.h"
#include "llvm/Support/Process.h"

#include <map>

using namespace tensorc;
namespace json = llvm::json;
using Row = std::vector<std::string>;

namespace {
/// Steps that share a row.
struct Total {
  std::string name;
  SmallVector<const TimedStep *> steps;
  double calls = 0, seconds = 0, flops = 0;

  double getRate() const { return seconds > 0 ? flops / seconds : 0; }
};
} // namespace

/// The slowest comes first.
static std::vector<Total> addUp(ArrayRef<TimedStep> steps,
                                function_ref<std::string(const TimedStep &)> key) {
  std::map<std::string, Total> totals;
  for (const TimedStep &step : steps) {
    Total &total = totals[key(step)];
    total.name = key(step);
    total.steps.push_back(&step);
    total.calls += step.calls;
    total.seconds += step.seconds;
    total.flops += step.flops;
  }
  std::vector<Total> sorted;
  llvm::append_range(sorted, llvm::make_second_range(totals));
  llvm::sort(sorted, [](const Total &a, const Total &b) {
    return std::tie(b.seconds, a.name) < std::tie(a.seconds, b.name);
  });
  return sorted;
}

/// The work between kernels gets a row for each operator that it is for.
static std::string getRowName(const TimedStep &step) {
  return step.isKernel || step.op.empty() ? step.name : step.name + " of " + step.op;
}

static std::string getOperatorName(const TimedStep &step) {
  return step.op.empty() ? "no node" : step.op;
}

static json::Array listNodes(ArrayRef<const TimedStep *> steps) {
  json::Array nodes;
  for (const TimedStep *step : steps)
    for (NameLoc node : getNodes(step->nodes))
      nodes.push_back(toJson(node.getName()));
  return nodes;
}

void Profile::addTo(json::Object &report) const {
  auto describe = [&](const Total &total) {
    return json::Object{
        {"name", toJson(total.name)},       {"calls", total.calls},
        {"time_ms", total.seconds * 1e3},   {"flops", total.flops},
        {"gflops", total.getRate() * 1e-9}, {"share_of_peak", total.getRate() / peakFlops}};
  };
  json::Array kernels, between, operators;
  for (const Total &total : addUp(steps, getRowName)) {
    json::Object entry = describe(total);
    entry["nodes"] = listNodes(total.steps);
    entry["shape"] = toJson(total.steps.front()->shape);
    (total.steps.front()->isKernel ? kernels : between).push_back(std::move(entry));
  }
  for (const Total &total : addUp(steps, getOperatorName))
    operators.push_back(describe(total));
  report["kernels"] = std::move(kernels);
  report["between_kernels"] = std::move(between);
  report["operators"] = std::move(operators);
  report["peak_gflops"] = peakFlops * 1e-9;
}

/// The first node, and how many others the row is for.
static std::string summarizeNodes(const Total &total) {
  size_t count = listNodes(total.steps).size();
  SmallVector<NameLoc> first = getNodes(total.steps.front()->nodes);
  if (first.empty())
    return "";
  return first.front().getName().str() + (count > 1 ? " +" + std::to_string(count - 1) : "");
}

void Profile::print(raw_ostream &os) const {
  constexpr size_t usualWidth = 100, nameWidth = 20, shapeWidth = 20, leastNodeWidth = 16;
  size_t width = llvm::sys::Process::StandardOutColumns();
  width = std::max<size_t>(width ? width : usualWidth, 80);
  auto getRow = [&](const Total &total, size_t room) -> Row {
    bool hasRate = total.getRate() > 0;
    return {elideEnd(total.name, room),
            total.steps.empty() ? "" : formatCount(total.calls),
            formatSeconds(total.seconds),
            formatv("{0:P1}", total.seconds / runSeconds),
            hasRate ? formatv("{0:f1}", total.getRate() * 1e-9).str() : "",
            hasRate ? formatv("{0:P0}", total.getRate() / peakFlops).str() : ""};
  };
  Total rest{.name = "sizes and checks", .seconds = runSeconds};
  Total whole{.name = "mean run", .seconds = runSeconds};
  for (const TimedStep &step : steps) {
    rest.seconds = std::max(rest.seconds - step.seconds, 0.0);
    whole.flops += step.flops;
  }

  std::vector<Total> totals = addUp(steps, getRowName);
  std::erase_if(totals, [](const Total &total) { return total.calls == 0; });
  std::vector<Row> rows = {{"KERNEL", "CALLS", "TIME", "SHARE", "GFLOP/S", "OF PEAK", "RESULT"}};
  for (const Total &total : totals)
    rows.emplace_back(getRow(total, nameWidth))
        .push_back(elideEnd(total.steps.front()->shape, shapeWidth));
  rows.push_back(getRow(rest, nameWidth));
  rows.push_back(getRow(whole, nameWidth));
  // Nodes say more than shapes do, and the ends of their names more than the starts.
  if (getTableWidth(rows) + leastNodeWidth > width)
    for (Row &row : rows)
      row.resize(rows.back().size());
  size_t nodeWidth = width - std::min(getTableWidth(rows), width - leastNodeWidth);
  rows.front().emplace_back("NODES");
  for (auto [row, total] : llvm::zip(llvm::drop_begin(rows), totals))
    row.push_back(elideStart(summarizeNodes(total), nodeWidth));
  os << "\n";
  printTable(os, "lrrrrrll", rows);

  rows = {{"OPERATOR", "CALLS", "TIME", "SHARE", "GFLOP/S", "OF PEAK"}};
  for (const Total &total : addUp(steps, getOperatorName))
    if (total.calls > 0)
      rows.push_back(getRow(total, width - 46));
  os << "\n";
  printTable(os, "lrrrrr", rows);
  os << formatv("\nThe measured f32 peak is {0:f1} GFLOP/s.\n", peakFlops * 1e-9);
}

void Profile::printTrace(raw_ostream &os, ArrayRef<TraceEvent> events) const {
  json::OStream out(os);
  out.object([&] {
    out.attributeArray("traceEvents", [&] {
      for (const TraceEvent &event : events) {
        const TimedStep &step = steps[event.step];
        out.value(json::Object{{"name", toJson(getOperatorName(step))},
                               {"cat", step.isKernel ? "kernel" : step.name},
                               {"ph", "X"},
                               {"ts", event.start * 1e6},
                               {"dur", event.duration * 1e6},
                               {"pid", 0},
                               {"tid", 0},
                               {"args", json::Object{{"kernel", step.name},
                                                     {"result", toJson(step.shape)},
                                                     {"nodes", listNodes(&step)}}}});
      }
    });
  });
  os << "\n";
}
