#include "formats/onnx/export.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "formats/onnx/metadata.hpp"
#include "formats/onnx/writer.hpp"
#include "model/sizes.hpp"

// A graph is built for one shape of batch, and a file should take many. So the model is written for several,
// and an axis is open only if the same file comes of them all.

namespace lamina::onnx {
namespace {

/// Primes that no map or layer is likely to have as an extent.
constexpr std::array<Index, 2> trial_batch_sizes = {37, 43};

struct Draft {
  Document document;
  Shapes inputs;
  Shapes outputs;
};

Document write_network(const ModelDescription& description, const Network& network,
                       const NetworkBuilder& sizes) {
  Writer writer(description, network);
  std::map<std::string, Value> values;
  for (std::size_t i = 0; i < description.inputs.size(); ++i)
    values[description.inputs[i].name] = network.graph.inputs[i].value;
  std::span<const Node> nodes = network.graph.nodes;
  for (std::size_t i = 0; i < description.layers.size(); ++i) {
    const LayerDescription& layer = description.layers[i];
    LayerDescription resolved = layer;
    replace_sizes(resolved.options, [&](const Formula& size) { return sizes.extent(size); });
    const auto count =
        std::ranges::find_if(nodes, [&](const Node& node) { return node.layer != layer.name; }) -
        nodes.begin();
    WrittenLayer written{layer, layer_options(resolved), nodes.first(count), {}, network.layers[i].output};
    nodes = nodes.subspan(count);
    for (const std::string& input : layer.inputs) written.inputs.push_back(values.at(input));
    values[layer.name] = written.output;
    writer.begin(layer);
    try {
      writer.end(write_layer(writer, written), written.output);
    } catch (const Error& error) {
      layer.options.origin.fail(
          fmt::format("{} cannot be exported: {}", layer_subject(layer.name), error.what()));
    }
  }
  return writer.finish();
}

/// Nothing if the model, with its weights, does not take such a batch.
std::optional<Draft> draft_for(const ModelFile& model, const std::vector<ModelInput>& inputs,
                               const Registry& registry, const Shapes& batch) {
  NetworkBuilder builder(inputs, registry, batch);
  try {
    for (const LayerDescription& layer : model.description.layers) builder.add(layer);
  } catch (const Error&) {
    return {};
  }
  const Network network = builder.finish(model.description.outputs);
  for (const Parameter& parameter : network.parameters) {
    const auto stored = model.tensors.find(parameter.name);
    if (stored == model.tensors.end() || stored->second.shape != parameter.value.shape) return {};
  }
  Draft draft{write_network(model.description, network, builder), batch};
  for (const NamedValue& output : network.outputs) draft.outputs.push_back(output.value.shape);
  return draft;
}

bool are_same(const Document& first, const Document& second) {
  return first.operations == second.operations &&
         std::ranges::equal(first.initializers, second.initializers, [](const auto& a, const auto& b) {
           return a.first == b.first && *a.second == *b.second;
         });
}

bool has_open_axis(std::span<const ModelInput> inputs) {
  return std::ranges::any_of(inputs, [](const ModelInput& input) {
    return std::ranges::count(input.extents, std::optional<Index>()) > 0;
  });
}

/// The drafts for inputs of this form, or none unless they show that one file serves.
std::vector<Draft> agreeing_drafts(const ModelFile& model, const std::vector<ModelInput>& inputs,
                                   const Registry& registry, std::span<const Index> batch_sizes) {
  std::vector<Draft> drafts;
  for (const Index size : batch_sizes) {
    const std::size_t earlier = drafts.size();
    for (const Shapes& batch : trial_batches(inputs, size)) {
      std::optional<Draft> draft = draft_for(model, inputs, registry, batch);
      if (!draft) continue;
      if (!drafts.empty() && !are_same(drafts[0].document, draft->document)) return {};
      drafts.push_back(std::move(*draft));
    }
    if (drafts.size() < earlier + (has_open_axis(inputs) ? 2 : 1)) return {};
  }
  return drafts;
}

/// An extent that differs between the drafts is open. It is named after an input's, if it is always the same.
void describe_ports(std::vector<Port>& ports, Shapes Draft::* shapes, std::span<const Draft> drafts) {
  const auto extents = [&](Shapes Draft::* side, std::size_t port, std::size_t axis) {
    Shape all;
    for (const Draft& draft : drafts) all.push_back((draft.*side)[port][axis]);
    return all;
  };
  std::map<Shape, std::string> names;
  const std::size_t rank = drafts[0].inputs[0].size();
  constexpr std::array of_picture = {"batch", "channels", "height", "width"};
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (axis == 0 || rank == of_picture.size())
      names.emplace(extents(&Draft::inputs, 0, axis), of_picture[axis]);
  }
  for (std::size_t port = 0; port < ports.size(); ++port) {
    auto& dimensions = ports[port].shape.emplace();
    for (std::size_t axis = 0; axis < (drafts[0].*shapes)[port].size(); ++axis) {
      const Shape all = extents(shapes, port, axis);
      if (std::ranges::count(all, all.front()) == std::ssize(all)) {
        dimensions.emplace_back(all[0]);
      } else {
        dimensions.emplace_back(names.contains(all) ? names.at(all)
                                                    : fmt::format("{}_{}", ports[port].name, axis));
      }
    }
  }
}

void write_drafts(const std::filesystem::path& file, ModelFile model, std::span<const Draft> drafts) {
  Document document = drafts[0].document;
  describe_ports(document.inputs, &Draft::inputs, drafts);
  describe_ports(document.outputs, &Draft::outputs, drafts);
  document.metadata = metadata_of(model);
  for (const Operation& operation : document.operations) {
    for (const std::string& input : operation.inputs) {
      const auto weight = model.tensors.extract(input);
      if (!weight) continue;
      const std::span<const float> values = weight.mapped().values();
      document.initializers[input] = std::make_shared<const Tensor>(
          Tensor{Type::float32, weight.mapped().shape, {values.begin(), values.end()}});
    }
  }
  write_document(file, document);
}

}  // namespace
}  // namespace lamina::onnx

namespace lamina {

OnnxInputs export_onnx(const std::filesystem::path& file, ModelFile model, const Registry& registry,
                       bool any_size) {
  std::vector<std::vector<ModelInput>> forms = {model.description.inputs};
  if (any_size) forms.insert(forms.begin(), with_open_sizes(model.description.inputs));
  const std::array<Index, 1> single = {1};
  for (const std::vector<ModelInput>& inputs : forms) {
    for (const auto sizes :
         {std::span<const Index>(onnx::trial_batch_sizes), std::span<const Index>(single)}) {
      const std::vector<onnx::Draft> drafts = onnx::agreeing_drafts(model, inputs, registry, sizes);
      if (drafts.empty()) continue;
      onnx::write_drafts(file, std::move(model), drafts);
      return {.any_batch = sizes.size() > 1 && !inputs[0].batch, .any_size = onnx::has_open_axis(inputs)};
    }
  }
  throw Error(
      Fault::usage,
      "the model's layers depend on the size of its input in a way that ONNX cannot express; fix one with "
      "--size");
}

}  // namespace lamina
