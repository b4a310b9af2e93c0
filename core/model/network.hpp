#pragma once

#include "layers/formula.hpp"
#include "model/description.hpp"
#include "model/parameter.hpp"

namespace lamina {

/// The graph's input for the u32 scalar that random layers draw from. Feed a new one on each step.
inline constexpr const char* random_key_name = "random_key";

/// The graph's name for one of the model's inputs.
[[nodiscard]] std::string input_feed(std::size_t index);

struct LayerSummary {
  std::string name;
  std::string type;
  Value output;
  Index parameters = 0;  ///< Trainable elements; those that it shares count for their first user.
  Index multiply_adds = 0;
};

/// A model's graph for one shape of batch and one mode.
struct Network {
  Graph graph;                        ///< Its inputs are named by `input_feed`. It has no outputs yet.
  std::vector<NamedValue> outputs;    ///< The model's, in order, under their layers' names.
  std::vector<Parameter> parameters;  ///< Each once, in order of first use.
  std::vector<LayerSummary> layers;
};

struct NetworkOptions {
  Mode mode = Mode::inference;
  /// Where several ranks share a batch, the place of this rank's part in it, so that random layers draw what
  /// one rank alone would.
  Index first_sample = 0;
  /// The layers that run as for inference in either mode, with those that share their tensors.
  std::set<std::string> resting;
  Peers peers;
};

/// Builds a network a layer at a time.
class NetworkBuilder final : private LayerContext {
 public:
  NetworkBuilder(std::span<const ModelInput> inputs, const Registry& registry, const Shapes& batch,
                 NetworkOptions options = {});

  /// Returns the layer's output.
  Value add(LayerDescription layer);
  [[nodiscard]] const std::vector<Parameter>& parameters() const { return network_.parameters; }
  /// What a formula's `size(LAYER, AXIS)` is for this batch.
  [[nodiscard]] Formula extent(const Formula& size) const;
  [[nodiscard]] Network finish(const std::vector<std::string>& outputs);

 private:
  Graph& graph() override { return network_.graph; }
  [[nodiscard]] Mode mode() const override;
  Value parameter(const std::string& name, const Shape& shape, const Initializer& initializer) override;
  Value statistic(const std::string& name, const Shape& shape, const Initializer& initializer) override;
  Expr noise(const Shape& shape) override;
  [[nodiscard]] Peers peers() const override { return options_.peers; }

  /// The layer whose tensors the current one uses.
  [[nodiscard]] const std::string& owner() const;
  Value word(std::uint32_t value);
  Value declare(const std::string& local, const Shape& shape, const Initializer& initializer, bool trainable);

  const Registry& registry_;
  NetworkOptions options_;
  Network network_;
  LayerDescription current_;
  std::map<std::string, Value> results_;   ///< By layer.
  std::map<std::string, Value> declared_;  ///< By tensor.
};

[[nodiscard]] Network build_network(const ModelDescription& description, const Registry& registry,
                                    const Shapes& batch, const NetworkOptions& options = {});

}  // namespace lamina
