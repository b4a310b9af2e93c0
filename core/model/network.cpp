#include "model/network.hpp"

#include <fmt/format.h>

namespace lamina {
namespace {

void check_batch(const ModelInput& input, const Shape& batch) {
  bool fits = batch.size() == input.extents.size() + 1 && element_count(batch) > 0;
  std::vector<std::string> expected = {"N"};
  for (const auto& extent : input.extents) {
    fits = fits && (!extent || *extent == batch[expected.size()]);
    expected.push_back(extent ? std::to_string(*extent) : "any");
  }
  if (!fits) {
    throw Error(Fault::usage, fmt::format("the model takes batches of shape [{}], not {}",
                                          fmt::join(expected, ", "), shape_text(batch)));
  }
}

class NetworkBuilder final : public LayerContext {
 public:
  NetworkBuilder(std::span<const ModelInput> inputs, const Shapes& batch, NetworkOptions options)
      : options_(std::move(options)) {
    if (batch.size() != inputs.size()) {
      throw Error(Fault::usage,
                  fmt::format("the model takes {} inputs, not {}", inputs.size(), batch.size()));
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      check_batch(inputs[i], batch[i]);
      results_[inputs[i].name] = graph().input(input_feed(i), batch[i]);
    }
  }

  void add(const LayerDescription& description, const Layer& layer) {
    std::vector<Value> inputs;
    inputs.reserve(description.inputs.size());
    for (const std::string& name : description.inputs) inputs.push_back(results_.at(name));
    current_ = &description;
    graph().layer = description.name;
    LayerSummary& summary = network_.layers.emplace_back(LayerSummary{description.name, description.type});
    const std::size_t first_node = graph().nodes.size();
    try {
      summary.output = layer.emit(*this, inputs);
    } catch (const Error& error) {
      description.options.origin.fail(layer_subject(description.name) + ": " + error.what());
    }
    results_[description.name] = summary.output;
    for (const Node& node : std::span(graph().nodes).subspan(first_node)) {
      summary.multiply_adds += multiply_adds(node);
    }
  }

  Network finish(const std::vector<std::string>& outputs) {
    graph().layer.clear();
    for (const std::string& name : outputs) network_.outputs.push_back({name, results_.at(name)});
    return std::move(network_);
  }

  Graph& graph() override { return network_.graph; }
  [[nodiscard]] Mode mode() const override {
    return options_.resting.contains(owner()) ? Mode::inference : options_.mode;
  }

  Value parameter(const std::string& name, const Shape& shape, const Initializer& initializer) override {
    return declare(name, shape, initializer, true);
  }

  Value statistic(const std::string& name, const Shape& shape, const Initializer& initializer) override {
    return declare(name, shape, initializer, false);
  }

  Expr noise(const Shape& shape) override {
    const Expr key_formula =
        hash(word(hash_name(current_->name)), graph().input(random_key_name, {}, DType::u32));
    const Value key = evaluate(graph(), {{.formula = key_formula, .dtype = DType::u32}}).front();
    Expr counter = element_index();
    if (options_.first_sample > 0) {
      const Index skipped = options_.first_sample * element_count(std::span(shape).subspan(1));
      counter = add_words(counter, word(static_cast<std::uint32_t>(skipped)));
    }
    return uniform(hash(counter, key));
  }

 private:
  /// The layer whose tensors the current one uses.
  [[nodiscard]] const std::string& owner() const {
    return current_->share.empty() ? current_->name : current_->share;
  }

  Value word(std::uint32_t value) { return graph().constant(HostTensor::filled({}, value, DType::u32)); }

  Value declare(const std::string& local, const Shape& shape, const Initializer& initializer,
                bool trainable) {
    const bool shares = !current_->share.empty();
    const std::string name = owner() + "." + local;
    if (const auto found = declared_.find(name); found != declared_.end()) {
      if (found->second.shape == shape) return found->second;
      throw Error(Fault::usage, fmt::format("it needs a {} of shape {}, but \"{}\" has the shape {}", local,
                                            shape_text(shape), name, shape_text(found->second.shape)));
    }
    if (shares) throw Error(Fault::usage, fmt::format("\"{}\" has no {} to share", current_->share, local));

    Value value = graph().state(name, shape);
    declared_[name] = value;
    network_.parameters.push_back({name, owner(), value, initializer, trainable});
    if (trainable) network_.layers.back().parameters += value.size();
    return value;
  }

  NetworkOptions options_;
  Network network_;
  const LayerDescription* current_ = nullptr;
  std::map<std::string, Value> results_;   ///< By layer.
  std::map<std::string, Value> declared_;  ///< By tensor.
};

}  // namespace

std::string input_feed(std::size_t index) {
  return index == 0 ? input_name : fmt::format("{}_{}", input_name, index);
}

Network build_network(const ModelDescription& description, const Registry& registry, const Shapes& batch,
                      const NetworkOptions& options) {
  NetworkBuilder builder(description.inputs, batch, options);
  for (const LayerDescription& layer : description.layers) builder.add(layer, *make_layer(layer, registry));
  return builder.finish(description.outputs);
}

}  // namespace lamina
