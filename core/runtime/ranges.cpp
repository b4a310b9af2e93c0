#include "runtime/ranges.hpp"

#include <cmath>
#include <numeric>

#include <fmt/core.h>

#include <lamina/builder.hpp>

namespace lamina {
namespace {

constexpr double headroom = 2;

std::string peak_name(int id, bool negated) { return fmt::format("peak of {}{}", negated ? "-" : "", id); }

}  // namespace

RangeMeter::RangeMeter(Graph& graph, std::span<const Value> values) {
  for (const Value& value : values) {
    if (value.dtype != DType::f32 || value.size() == 0 || !seen_.try_emplace(value.id).second) continue;
    std::vector<int> axes(value.shape.size());
    std::iota(axes.begin(), axes.end(), 0);
    const Expr x = value;
    const std::vector<Value> peaks = evaluate(graph, {{x, Reducer::max}, {-x, Reducer::max}}, axes);
    graph.output(peak_name(value.id, false), peaks[0]);
    graph.output(peak_name(value.id, true), peaks[1]);
  }
}

void RangeMeter::note(const Plan& plan) {
  for (auto& [id, range] : seen_) {
    const double high = plan.output(peak_name(id, false)).at(0);
    range.high = std::isnan(high) ? HUGE_VAL : std::max(range.high, high);
    range.low = std::min(range.low, -plan.output(peak_name(id, true)).at(0));
  }
}

std::map<int, Extremes> RangeMeter::ranges() const {
  std::map<int, Extremes> ranges;
  for (const auto& [id, range] : seen_) {
    if (std::isfinite(range.high - range.low)) ranges[id] = {headroom * range.low, headroom * range.high};
  }
  return ranges;
}

}  // namespace lamina
