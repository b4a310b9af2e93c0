#include "train/distributed/lazy.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "train/distributed/buckets.hpp"

namespace lamina {
namespace {

constexpr std::string_view sum_suffix = ":lazy_sum";
constexpr Index usual_layers = 2;

// With g the latest gradient and A the sum that includes it: g.(A - g), |g|^2 and |A|^2.
constexpr std::array measure_names = {"lazy_agreement", "lazy_latest_square", "lazy_sum_square"};

/// Those of the lazy layers are at the start.
std::size_t count_lazy_slopes(const std::vector<Slope>& slopes, const DistributedSettings& settings) {
  std::vector<std::size_t> layer_ends;
  for (std::size_t end = 1; end <= slopes.size(); ++end) {
    if (end == slopes.size() || slopes[end].layer != slopes[end - 1].layer) layer_ends.push_back(end);
  }
  const Index layers = settings.lazy_layers.value_or(std::min(usual_layers, std::ssize(layer_ends)));
  if (layers > std::ssize(layer_ends)) {
    throw Error(Fault::usage, fmt::format("distributed.layers is {}, but only {} layers are being trained",
                                          layers, layer_ends.size()));
  }
  return layer_ends[layers - 1];
}

}  // namespace

bool is_lazy_sum(const std::string& state) { return state.ends_with(sum_suffix); }

void hold_back(Graph& graph, std::vector<Slope>& slopes, const Sharing& sharing) {
  const auto lazy = std::span(slopes).first(count_lazy_slopes(slopes, *sharing.settings));
  std::vector<Slope> probes;
  for (Slope& slope : lazy) {
    if (slope.layer == lazy.back().layer) probes.emplace_back(slope).is_probe = true;
    graph.layer = slope.name;
    const Value sum = graph.state(std::string(slope.name).append(sum_suffix), slope.weight.shape);
    emit_early(graph, [&] { slope.gradient = map(graph, sum + slope.gradient); });
    graph.assign(sum, sharing.updates_lazy ? map(graph, 0, sum.shape) : slope.gradient);
    slope.cohort = "lazy";
  }
  const auto rest = slopes.begin() + std::ssize(lazy);
  if (sharing.updates_lazy) {
    slopes.insert(rest, probes.begin(), probes.end());
  } else {
    slopes.erase(slopes.begin(), rest);
  }
}

void measure_probes(Graph& graph, std::vector<Slope>& slopes) {
  if (std::ranges::none_of(slopes, &Slope::is_probe)) return;
  std::array<Expr, measure_names.size()> totals = {0, 0, 0};
  for (const Slope& probe : slopes) {
    if (!probe.is_probe) continue;
    graph.layer = probe.layer;
    const Value& g = probe.gradient;
    const Value& sum = std::ranges::find_if(slopes, [&](const Slope& other) {
                         return other.name == probe.name && !other.is_probe;
                       })->gradient;
    const std::array<Expr, measure_names.size()> terms = {g * (sum - g), g * g, sum * sum};
    for (std::size_t i = 0; i < terms.size(); ++i) totals.at(i) = totals.at(i) + sum_all(graph, terms.at(i));
  }
  for (std::size_t i = 0; i < totals.size(); ++i) graph.output(measure_names.at(i), map(graph, totals.at(i)));
  std::erase_if(slopes, std::mem_fn(&Slope::is_probe));
}

void LazyPace::note_step(const Plan& plan, const DistributedSettings& settings, const Team& team) {
  if (!is_due()) {
    ++waited;
    return;
  }
  const auto measure = [&](std::size_t i) { return plan.output(measure_names.at(i)).at(0); };
  const bool agrees = measure(0) >= 0;
  const bool adds_up = static_cast<double>(interval) * measure(1) <= measure(2);
  // At an interval of 1 both tests tie, and rounding must not decide them.
  if (interval == 1 || (agrees && adds_up)) {
    ++interval;
  } else if (!agrees && !adds_up) {
    --interval;
  }
  // Ranks with other thread counts round these sums differently, and all must take the same turns.
  interval = team.each(std::min(interval, settings.max_interval))[0];
  waited = 0;
}

}  // namespace lamina
