#include "model/network.hpp"

#include <fmt/format.h>

#include "graph/require.hpp"
#include "layers/shapes.hpp"
#include "model/sizes.hpp"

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
  require(
      input.batch.value_or(batch[0]) == batch[0],
      "the model takes batches of exactly {}, not {}, since its layers do not keep the samples apart; set "
      "the batch size to that, or export the model with a dynamic batch",
      input.batch.value_or(0), batch[0]);
}

}  // namespace

NetworkBuilder::NetworkBuilder(std::span<const ModelInput> inputs, const Registry& registry,
                               const Shapes& batch, NetworkOptions options)
    : registry_(registry), options_(std::move(options)) {
  require(batch.size() == inputs.size(), "the model takes {} inputs, not {}", inputs.size(), batch.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    check_batch(inputs[i], batch[i]);
    results_[inputs[i].name] = network_.graph.input(input_feed(i), batch[i]);
  }
}

Value NetworkBuilder::add(LayerDescription layer) {
  current_ = std::move(layer);
  replace_sizes(current_.options, [this](const Formula& size) { return extent(size); });
  const std::unique_ptr<Layer> made = make_layer(current_, registry_);
  std::vector<Value> inputs;
  inputs.reserve(current_.inputs.size());
  for (const std::string& name : current_.inputs) inputs.push_back(results_.at(name));
  graph().layer = current_.name;
  LayerSummary& summary = network_.layers.emplace_back(LayerSummary{current_.name, current_.type});
  const std::size_t first_node = graph().nodes.size();
  try {
    summary.output = made->emit(*this, inputs);
  } catch (const Error& error) {
    current_.options.origin.fail(layer_subject(current_.name) + ": " + error.what());
  }
  for (const Node& node : std::span(graph().nodes).subspan(first_node)) {
    summary.multiply_adds += multiply_adds(node);
  }
  return results_[current_.name] = summary.output;
}

Formula NetworkBuilder::extent(const Formula& size) const {
  const Value& value = results_.at(size.name());
  return Formula::whole(value.shape[axes_of({size.index()}, value)[0]]);
}

Network NetworkBuilder::finish(const std::vector<std::string>& outputs) {
  graph().layer.clear();
  for (const std::string& name : outputs) network_.outputs.push_back({name, results_.at(name)});
  return std::move(network_);
}

Mode NetworkBuilder::mode() const {
  return options_.resting.contains(owner()) ? Mode::inference : options_.mode;
}

Value NetworkBuilder::parameter(const std::string& name, const Shape& shape, const Initializer& initializer) {
  return declare(name, shape, initializer, true);
}

Value NetworkBuilder::statistic(const std::string& name, const Shape& shape, const Initializer& initializer) {
  return declare(name, shape, initializer, false);
}

Expr NetworkBuilder::noise(const Shape& shape) {
  const Expr key_formula =
      hash(word(hash_name(current_.name)), graph().input(random_key_name, {}, DType::u32));
  const Value key = evaluate(graph(), {{.formula = key_formula, .dtype = DType::u32}}).front();
  Expr counter = element_index();
  if (options_.first_sample > 0) {
    const Index skipped = options_.first_sample * element_count(std::span(shape).subspan(1));
    counter = add_words(counter, word(static_cast<std::uint32_t>(skipped)));
  }
  return uniform(hash(counter, key));
}

const std::string& NetworkBuilder::owner() const {
  return current_.share.empty() ? current_.name : current_.share;
}

Value NetworkBuilder::word(std::uint32_t value) {
  return graph().constant(HostTensor::filled({}, value, DType::u32));
}

Value NetworkBuilder::declare(const std::string& local, const Shape& shape, const Initializer& initializer,
                              bool trainable) {
  const std::string name = owner() + "." + local;
  if (const auto found = declared_.find(name); found != declared_.end()) {
    require(found->second.shape == shape, "it needs a {} of shape {}, but \"{}\" has the shape {}", local,
            shape_text(shape), name, shape_text(found->second.shape));
    return found->second;
  }
  require(current_.share.empty(), "\"{}\" has no {} to share", current_.share, local);

  Value value = graph().state(name, shape);
  declared_[name] = value;
  network_.parameters.push_back({name, owner(), value, initializer, trainable});
  if (trainable) network_.layers.back().parameters += value.size();
  return value;
}

std::string input_feed(std::size_t index) {
  return index == 0 ? input_name : fmt::format("{}_{}", input_name, index);
}

Network build_network(const ModelDescription& description, const Registry& registry, const Shapes& batch,
                      const NetworkOptions& options) {
  NetworkBuilder builder(description.inputs, registry, batch, options);
  for (const LayerDescription& layer : description.layers) builder.add(layer);
  return builder.finish(description.outputs);
}

}  // namespace lamina
