#include "train/initialization.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <ranges>

#include "config/keys.hpp"

namespace lamina {
namespace {

/// By Box and Muller's method.
HostTensor normal_tensor(const Shape& shape, double mean, double deviation, std::uint32_t key) {
  HostTensor tensor = HostTensor::zeros(shape);
  std::uint32_t counter = 0;
  const auto unit = [&] { return (hash_words(counter++, key) + 0.5) * 0x1p-32; };
  for (float& element : tensor.values()) {
    const double radius = std::sqrt(-2 * std::log(unit()));
    element = static_cast<float>(mean + deviation * radius * std::cos(2 * std::numbers::pi * unit()));
  }
  return tensor;
}

}  // namespace

Initialization::Initialization(Options& model) {
  for (const Setting& item : items_of(model, "init")) rules_.push_back(read_rule(item));
}

Initialization::Rule Initialization::read_rule(const Setting& setting) {
  Options options(setting, "model.init");
  Rule rule{TensorPatterns(options, "match"), setting.origin};
  const std::string type = options.choice("type", {"constant", "glorot", "he", "normal"});
  if (type == "constant") {
    rule.mean = options.get<double>("value");
  } else if (type == "normal") {
    rule.mean = options.get_or("mean", 0.0);
    rule.gain = options.get_or("std", 1.0, non_negative);
  } else {
    rule.gain = options.get_or("gain", type == "he" ? std::numbers::sqrt2 : 1.0, non_negative);
    rule.fan_in_share = 0.5;
    if (type == "he") rule.fan_in_share = options.choice("fan", {"in", "out"}, "in") == "in" ? 1 : 0;
    rule.fan_out_share = 1 - rule.fan_in_share;
    rule.uniform = options.choice("distribution", {"normal", "uniform"}, "normal") == "uniform";
  }
  options.finish();
  return rule;
}

bool Initialization::Rule::applies_to(const Parameter& parameter) const {
  const bool is_filter = parameter.trainable && parameter.value.rank() >= 2;
  if (match.empty()) return is_filter;
  // A pattern for a whole block also matches its running statistics, which are only ever set to a constant.
  const bool can_take = uses_fans() ? is_filter : parameter.trainable || gain == 0;
  return can_take && match.picks(parameter.name);
}

double Initialization::Rule::deviation(const Shape& shape) const {
  if (!uses_fans()) return gain;
  const auto count = static_cast<double>(element_count(shape));
  return gain / std::sqrt(fan_in_share * count / static_cast<double>(shape[0]) +
                          fan_out_share * count / static_cast<double>(shape[1]));
}

void Initialization::check(std::span<const Parameter> parameters) const {
  for (const Rule& rule : rules_) {
    rule.match.check(parameters);
    if (std::ranges::none_of(parameters,
                             [&](const Parameter& parameter) { return rule.applies_to(parameter); })) {
      rule.origin.fail(
          "model.init: this rule applies to no tensor; he and glorot need one of two or more axes");
    }
  }
}

HostTensor Initialization::value(const Parameter& parameter, std::uint64_t seed) const {
  for (const Rule& rule : std::views::reverse(rules_)) {
    if (!rule.applies_to(parameter)) continue;
    const Shape& shape = parameter.value.shape;
    const double deviation = rule.deviation(shape);
    if (!rule.uniform) return normal_tensor(shape, rule.mean, deviation, tensor_key(parameter.name, seed));
    Parameter uniform = parameter;
    uniform.initializer = {.spread = static_cast<float>(deviation * std::numbers::sqrt3)};
    return initial_value(uniform, seed);
  }
  return initial_value(parameter, seed);
}

}  // namespace lamina
