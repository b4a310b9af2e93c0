#include "train/profile.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

namespace lamina {
namespace {

std::string op_text(const Node& node) {
  std::vector<std::string_view> names;
  for (const Node& part : parts_of(node)) names.push_back(op_name(part));
  return fmt::to_string(fmt::join(names, "+"));
}

std::string extents(const Shape& shape) {
  return shape.empty() ? "scalar" : fmt::to_string(fmt::join(shape, "x"));
}

/// A map's domain, or the operands and result of the node's main op. A chain's result is its last.
std::string shapes_text(const Node& node) {
  const std::span<const Node> nodes = parts_of(node);
  const auto main = std::ranges::find_if(nodes, [](const Node& part) { return part.as<Map>() == nullptr; });
  if (main == nodes.end()) return extents(nodes.front().as<Map>()->domain);

  std::vector<std::string> inputs;
  inputs.reserve(main->inputs.size());
  for (const Value& input : main->inputs) inputs.push_back(extents(input.shape));
  const Node& last = op_name(node) == "chain" ? node : *main;
  return fmt::format("{} -> {}", fmt::join(inputs, ", "), extents(last.outputs.front().shape));
}

Index tensor_bytes(const Node& node) {
  Index bytes = 0;
  for (const Value& input : node.inputs) bytes += storage_bytes(input);
  for (const Value& output : node.outputs) bytes += storage_bytes(output);
  return bytes;
}

}  // namespace

std::vector<StepSummary> summarize(const Plan& plan) {
  std::vector<StepSummary> summaries;
  for (const StepReport& step : plan.steps()) {
    summaries.push_back({.layer = step.node.layer,
                         .op = op_text(step.node),
                         .shapes = shapes_text(step.node),
                         .layout = layout_name(std::ranges::max(step.node.outputs, {}, &Value::size).layout),
                         .backend = step.backend,
                         .variant = step.variant,
                         .declined = step.declined,
                         .hoisted = step.hoisted,
                         .multiply_adds = multiply_adds(step.node),
                         .tensor_bytes = tensor_bytes(step.node),
                         .drawn = step.drawn});
  }
  return summaries;
}

std::vector<StepCost> step_costs(const Profile& profile) {
  std::vector<std::vector<double>> seconds(profile.steps.size());
  for (const Profile::Run& run : profile.runs) {
    for (const StepTime& time : run.times) seconds[time.step].push_back(time.seconds);
  }
  std::vector<StepCost> costs;
  for (std::size_t i = 0; i < seconds.size(); ++i) {
    if (!seconds[i].empty())
      costs.push_back({.step = profile.steps[i], .seconds = quantile(seconds[i], 0.5)});
  }
  return costs;
}

std::vector<StepCost> variant_costs(std::span<const StepCost> steps) {
  std::vector<StepCost> totals;
  for (const StepCost& cost : steps) {
    const StepSummary& step = cost.step;
    auto total = std::ranges::find_if(totals, [&](const StepCost& other) {
      return other.step.backend == step.backend && other.step.op == step.op &&
             other.step.variant == step.variant;
    });
    if (total == totals.end()) {
      total = totals.insert(total, {{.op = step.op, .backend = step.backend, .variant = step.variant}, 0});
    }
    total->count += cost.count;
    total->seconds += cost.seconds;
    total->step.multiply_adds += step.multiply_adds;
  }
  std::ranges::sort(totals, std::greater{}, &StepCost::seconds);
  return totals;
}

double quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  const double place = share * static_cast<double>(values.size() - 1);
  const double below = std::floor(place);
  return std::lerp(values[static_cast<std::size_t>(below)],
                   values[static_cast<std::size_t>(std::ceil(place))], place - below);
}

}  // namespace lamina
