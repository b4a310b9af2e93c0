#include "train/distributed/settings.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace lamina {
namespace {

const std::vector<std::string>& strategy_names() {
  static const std::vector<std::string> names = {"allreduce", "sharded", "lazy", "local_sgd"};
  return names;
}

}  // namespace

DistributedSettings read_distributed_settings(Options& section, const Registry& registry) {
  constexpr Range count{.low = 1, .high = 1e6};
  const DistributedSettings usual;
  std::vector<std::string> communicators = registry.communicators.names();
  communicators.insert(communicators.end(), {"auto", "none"});
  const std::vector<std::string>& names = strategy_names();
  const auto strategy = static_cast<Strategy>(
      std::ranges::find(names, section.choice("strategy", names, "allreduce")) - names.begin());
  for (const auto& [key, owner] : {std::pair("layers", Strategy::lazy),
                                   {"max_interval", Strategy::lazy},
                                   {"groups", Strategy::local_sgd},
                                   {"period", Strategy::local_sgd}}) {
    if (section.has(key) && strategy != owner) {
      section.fail(key, fmt::format("\"{}\" is for the strategy {}, but the strategy is {}", key,
                                    strategy_name(owner), strategy_name(strategy)));
    }
  }
  const auto bucket_kb = section.find<Index>("bucket_kb", count);
  return {.communicator = section.choice("communicator", communicators, usual.communicator),
          .strategy = strategy,
          .global_statistics = section.choice("statistics", {"global", "per_rank"}, "global") == "global",
          .wire = section.choice("wire", {"fp32", "bf16"}, "fp32") == "bf16" ? DType::bf16 : DType::f32,
          .bucket_bytes = bucket_kb ? std::optional(*bucket_kb * 1024) : std::nullopt,
          .timeout_seconds =
              section.get_or("timeout", usual.timeout_seconds, {.low = 0, .high = 1e7, .excludes_low = true}),
          .lazy_layers = section.find<Index>("layers", count),
          .max_interval = section.get_or("max_interval", usual.max_interval, count),
          .groups = section.find<int>("groups", count),
          .period = section.get_or("period", usual.period, count)};
}

const std::string& strategy_name(Strategy strategy) {
  return strategy_names()[static_cast<std::size_t>(strategy)];
}

}  // namespace lamina
