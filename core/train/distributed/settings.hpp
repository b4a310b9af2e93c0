#pragma once

#include <lamina/options.hpp>

namespace lamina {

enum class Strategy : std::uint8_t { allreduce, sharded, lazy, local_sgd };

/// A config's `distributed` section.
struct DistributedSettings {
  std::string communicator = "auto";
  Strategy strategy = Strategy::allreduce;
  bool global_statistics = true;
  DType wire = DType::f32;            ///< Of gradients.
  std::optional<Index> bucket_bytes;  ///< By default it follows the model's size.
  double timeout_seconds = 600;

  std::optional<Index> lazy_layers;
  Index max_interval = 4;

  std::optional<int> groups;  ///< By default each rank is one.
  Index period = 8;
};

[[nodiscard]] DistributedSettings read_distributed_settings(Options& section, const Registry& registry);
[[nodiscard]] const std::string& strategy_name(Strategy strategy);

}  // namespace lamina
