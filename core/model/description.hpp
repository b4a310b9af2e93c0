#pragma once

#include <array>

#include <lamina/layer.hpp>

namespace lamina {

/// The name under which layers read the input of their model or block.
inline constexpr const char* input_name = "input";

/// The keys that place a layer or a block in its network. Its other keys are its options.
inline constexpr std::array structural_keys = {"type",  "name", "from",    "share",    "repeat",
                                               "first", "when", "backend", "precision"};

/// Where a layer must run. What is empty is left to the list of backends.
struct Pin {
  std::string backend;
  std::string precision;
  Origin origin;
};

struct LayerDescription {
  std::string name;  ///< In full, as in "stage1.0.conv". It starts the names of the layer's tensors.
  std::string type;
  std::vector<std::string> inputs;  ///< Earlier layers, or the model's inputs.
  std::string share;                ///< The earlier layer whose tensors it uses, if any.
  Setting options;                  ///< The map that its factory reads. Its origin is the layer's.
  Pin pin;
};

/// How messages name a layer: `layer "conv2"`.
[[nodiscard]] std::string layer_subject(const std::string& name);

/// A reader of its options that knows the structural keys too, and so can suggest them.
[[nodiscard]] Options layer_options(const LayerDescription& layer);

/// Checks the layer's type, its options and the number of its inputs.
[[nodiscard]] std::unique_ptr<Layer> make_layer(const LayerDescription& layer, const Registry& registry);

/// One sample, which for most layers is channels and then any spatial axes. An open axis has no extent.
using Extents = std::vector<std::optional<Index>>;

struct ModelInput {
  std::string name = input_name;
  Extents extents;
  std::optional<Index> batch;  ///< The only extent that its first axis may have, where it cannot have any.
};

/// The shapes of a batch: one for each of a model's inputs, with the batch axis first.
using Shapes = std::vector<Shape>;

/// A network as a flat list of layers. It fixes no shapes beyond those in `inputs`.
struct ModelDescription {
  std::vector<ModelInput> inputs;
  std::vector<LayerDescription> layers;
  std::vector<std::string> outputs;  ///< Names of layers.
};

/// Reads `input`, `batch`, `params`, `blocks`, `layers`, `outputs` and `pins` from a config's `model`
/// section, and expands the blocks. The caller finishes the section, since it may hold other keys.
[[nodiscard]] ModelDescription read_description(Options& model, const Registry& registry);

/// A `model` section that reads back as the same description, less its pins: those suit one machine.
[[nodiscard]] Setting description_setting(const ModelDescription& description);

/// The same inputs, with every axis after the channels open.
[[nodiscard]] std::vector<ModelInput> with_open_sizes(std::vector<ModelInput> inputs);

/// Batches on which to try a model that may have open axes: one for each of some common sizes, of which it
/// may take only a few. A model of one size has one.
[[nodiscard]] std::vector<Shapes> trial_batches(std::span<const ModelInput> inputs, Index batch);

/// Open axes get `open_extent`; without one they are a usage error.
[[nodiscard]] Shapes batch_shapes(const ModelDescription& description, Index batch,
                                  std::optional<Index> open_extent = {});

}  // namespace lamina
