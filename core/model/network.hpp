#pragma once

#include "model/description.hpp"
#include "model/parameter.hpp"

namespace lamina {

/// The graph's input for the u32 scalar that random layers draw from. Feed a new one on each step.
inline constexpr const char* random_key_name = "random_key";

struct LayerSummary {
  std::string name;
  std::string type;
  Value output;
  Index parameters = 0;  ///< Trainable elements; those that it shares count for their first user.
  Index multiply_adds = 0;
};

/// A model's graph for one shape of batch and one mode.
struct Network {
  Graph graph;                        ///< The batch is its input `input_name`. It has no outputs yet.
  std::vector<NamedValue> outputs;    ///< The model's, in order, under their layers' names.
  std::vector<Parameter> parameters;  ///< Each once, in order of first use.
  std::vector<LayerSummary> layers;
};

/// `batch` starts with the batch axis. Where several ranks share a batch, `first_sample` is the place
/// of this rank's part in it, so that random layers draw what one rank alone would.
[[nodiscard]] Network build_network(const ModelDescription& description, const Registry& registry,
                                    const Shape& batch, Mode mode, Index first_sample = 0);

}  // namespace lamina
