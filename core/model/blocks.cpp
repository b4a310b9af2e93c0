#include "model/blocks.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "config/budget.hpp"
#include "config/spelling.hpp"
#include "model/pins.hpp"
#include "model/sizes.hpp"

namespace lamina {
namespace {

using Kind = Setting::Kind;
using Names = std::vector<std::string>;

/// A reusable group of layers. The model itself is one too.
struct Block {
  Setting params;  ///< A map of defaults.
  std::vector<Setting> layers;
};

Block read_block(Options& options) {
  const Setting* layers = options.raw("layers");
  if (layers == nullptr) options.fail_missing("layers");
  if (layers->kind != Kind::list || layers->items.empty()) {
    options.fail("layers", "\"layers\" must be a list of one or more layers");
  }
  Block block{.params = Setting::map(), .layers = layers->items};
  Options& params = options.section("params");
  for (const Setting& param : params.resolved().items) {
    if (std::ranges::count(structural_keys, param.key) > 0) {
      params.fail(param.key, fmt::format("\"{}\" is reserved and cannot be a parameter", param.key));
    }
    block.params.set(param.key, params.has(param.key) ? param : Setting{.origin = param.origin});
  }
  return block;
}

Names keys_of(const Setting& map) {
  Names keys;
  for (const Setting& item : map.items) keys.push_back(item.key);
  return keys;
}

/// One use of a block.
struct Scope {
  std::string prefix;        ///< Of the names in it, with its dot.
  std::string share_prefix;  ///< That of the use whose tensors it shares, if any.
  std::string input;
  Setting params;
  Pin pin;
};

/// What a name in the config stands for.
struct Named {
  std::string type;
  std::string result;  ///< The layer that gives its output, or an input of the model.
  std::string owner;   ///< For a layer, the one that declares its tensors.
  bool repeated = false;
};

class Expander {
 public:
  Expander(Options& model, const Registry& registry) : model_(model), types_(registry.layers.names()) {
    Options& blocks = model.section("blocks");
    for (const std::string& name : keys_of(blocks.resolved())) {
      // A block hides a layer type of its name, so that a new type breaks no config.
      blocks_[name] = read_block(blocks.section(name));
      types_.push_back(name);
    }
    blocks.finish();
  }

  ModelDescription expand(std::vector<ModelInput> inputs) {
    for (const ModelInput& input : inputs) {
      if (input.name != input_name) named_[input.name] = {.result = input.name};
    }
    const Block block = read_block(model_);
    const Scope scope{.input = inputs[0].name, .params = block.params};
    const std::string last = expand_layers(block, scope);
    Names outputs = results_of(model_, "outputs", scope, last);
    if (outputs.empty()) model_.fail("outputs", "\"outputs\" must name a layer");
    for (const std::string& output : outputs) {
      if (std::ranges::count(inputs, output, &ModelInput::name) > 0) {
        model_.fail("outputs", "an output must come from a layer");
      }
      if (std::ranges::count(outputs, output) > 1) {
        model_.fail("outputs", layer_subject(output) + " is an output twice");
      }
    }
    return {.inputs = std::move(inputs), .layers = std::move(layers_), .outputs = std::move(outputs)};
  }

 private:
  /// Like the next two, it returns the name of the layer that gives the result.
  std::string expand_layers(const Block& block, const Scope& scope) {
    std::string previous = scope.input;
    for (std::size_t position = 0; position < block.layers.size(); ++position) {
      Setting entry = block.layers[position];
      name_sizes_in_full(entry, scope);
      substitute(entry, scope.params);
      previous = expand_entry(entry, std::to_string(position), scope, previous);
    }
    return previous;
  }

  [[nodiscard]] std::string type_of(Options& layer) const {
    auto type = layer.get<std::string>("type");
    if (std::ranges::count(types_, type) > 0) return type;
    if (std::ranges::none_of(types_, [&](const std::string& known) { return looks_like(type, known); })) {
      layer.fail("type", unknown_name("type", type, types_) +
                             "; if a plugin provides it, load that with --plugin or LAMINA_PLUGIN_PATH");
    }
    return layer.choice("type", types_);
  }

  std::string expand_entry(const Setting& entry, const std::string& position, const Scope& scope,
                           const std::string& previous) {
    const auto local = Options(entry, layer_subject(scope.prefix + position)).get_or("name", position);
    const std::string name = scope.prefix + local;
    Options options(entry, layer_subject(name));
    if (local.empty() || local == input_name) options.fail("name", "a layer cannot have this name");

    LayerDescription layer{.name = name,
                           .type = type_of(options),
                           .inputs = results_of(options, "from", scope, previous),
                           .options = options.resolved(),
                           .pin = read_pin(options, scope.pin)};
    for (const char* key : structural_keys) layer.options.erase(key);
    if (const auto share = options.find<std::string>("share")) layer.share = scope.prefix + *share;
    if (!scope.share_prefix.empty()) layer.share = scope.share_prefix + local;
    const auto repeat = options.find<Index>("repeat", non_negative);
    if (!repeat && options.has("first")) options.fail("first", R"("first" needs "repeat")");

    // What is left out passes its input on, under its own name.
    std::string result = layer.inputs.empty() ? previous : layer.inputs.front();
    if (options.get_or("when", true)) {
      if (!repeat) return expand_one(layer, options);
      for (Index copy = 0; copy < *repeat; ++copy) {
        result = expand_one(nth_copy(layer, copy, result, options), options);
      }
    }
    declare(name, {.type = layer.type, .result = result, .repeated = repeat.has_value()}, options);
    return result;
  }

  std::string expand_one(LayerDescription layer, const Options& options) {
    budget_.spend(layer.options, layer.options.origin);
    budget_.spend(Setting::string(layer.name + layer.share), layer.options.origin);
    const bool is_block = blocks_.contains(layer.type);
    if (!layer.share.empty()) layer.share = shared(layer, is_block, options);

    Named named{.type = layer.type, .result = is_block ? expand_block(layer, options) : layer.name};
    if (!is_block) named.owner = layer.share.empty() ? layer.name : layer.share;
    declare(layer.name, named, options);
    if (!is_block) layers_.push_back(std::move(layer));
    return named.result;
  }

  std::string expand_block(const LayerDescription& use, const Options& options) {
    if (std::ranges::count(open_blocks_, use.type) > 0) {
      options.fail("type", fmt::format("the block \"{}\" contains itself", use.type));
    }
    if (open_blocks_.size() == Budget::deepest) {
      options.fail("type", fmt::format("blocks are nested more than {} deep", Budget::deepest));
    }
    if (use.inputs.size() != 1) options.fail("from", "a block reads one input");

    const Block& block = blocks_.at(use.type);
    budget_.spend(block.params, use.options.origin);
    Scope scope{.prefix = use.name + ".",
                .share_prefix = use.share.empty() ? "" : use.share + ".",
                .input = use.inputs.front(),
                .params = block.params,
                .pin = use.pin};
    Options arguments = layer_options(use);
    for (const std::string& key : keys_of(block.params)) {
      if (const Setting* value = arguments.raw(key)) scope.params.set(key, *value);
    }
    arguments.finish();

    open_blocks_.push_back(use.type);
    std::string result = expand_layers(block, scope);
    open_blocks_.pop_back();
    return result;
  }

  LayerDescription nth_copy(LayerDescription layer, Index copy, const std::string& previous,
                            Options& options) const {
    const std::string suffix = fmt::format(".{}", copy);
    layer.name += suffix;
    if (const auto other = named_.find(layer.share); other != named_.end() && other->second.repeated) {
      layer.share += suffix;
    }
    if (copy > 0) {
      layer.inputs = {previous};
      return layer;
    }
    for (const Setting& item : options.section("first").resolved().items) {
      if (std::ranges::count(structural_keys, item.key) > 0) {
        options.fail("first", "\"first\" must be a map of options and parameters");
      }
      layer.options.set(item.key, item);
    }
    return layer;
  }

  /// The block, or the layer, whose tensors `layer` uses.
  [[nodiscard]] std::string shared(const LayerDescription& layer, bool is_block,
                                   const Options& options) const {
    const Named& other = look_up(layer.share, options, "share");
    if (other.type != layer.type || other.repeated || (!is_block && other.owner.empty())) {
      options.fail("share", fmt::format("cannot share with \"{}\", which is not one {} of the network",
                                        layer.share, layer.type));
    }
    return is_block ? layer.share : other.owner;
  }

  /// The layers behind the names under `key`.
  Names results_of(Options& options, const std::string& key, const Scope& scope,
                   const std::string& fallback) const {
    if (!options.has(key)) return {fallback};
    auto names = options.get<Names>(key);
    for (std::string& name : names) name = result_of(name, scope, options, key);
    return names;
  }

  [[nodiscard]] std::string result_of(const std::string& name, const Scope& scope, const Options& options,
                                      const std::string& key) const {
    return name == input_name ? scope.input : look_up(scope.prefix + name, options, key).result;
  }

  [[nodiscard]] const Named& look_up(const std::string& name, const Options& options,
                                     const std::string& key) const {
    if (const auto found = named_.find(name); found != named_.end()) return found->second;
    Names earlier = {input_name};
    for (const auto& entry : named_) earlier.push_back(entry.first);
    options.fail(key, unknown_name("earlier layer", name, earlier));
  }

  /// This comes before parameters are put in, since those have their names in full already.
  void name_sizes_in_full(Setting& entry, const Scope& scope) const {
    const Options unplaced(Setting::map());
    replace_sizes(entry, [&](const Formula& size) {
      return Formula::size(result_of(size.name(), scope, unplaced, {}), size.index());
    });
  }

  void declare(const std::string& name, const Named& named, const Options& options) {
    if (!named_.emplace(name, named).second) options.fail("name", "an earlier layer has the same name");
  }

  /// Replaces each `$name` with the parameter's value.
  void substitute(Setting& setting, const Setting& params, std::size_t depth = 0) {
    budget_.spend({.text = setting.text, .key = setting.key}, setting.origin);
    for (Setting& item : setting.items) substitute(item, params, depth + 1);
    if (setting.quoted || !setting.text.starts_with('$')) return;
    const std::string name = setting.text.substr(1);
    const Setting* found = params.find(name);
    if (found == nullptr) setting.origin.fail(unknown_name("parameter", name, keys_of(params)));
    budget_.spend(*found, setting.origin, depth);
    Setting value = *found;
    value.key = setting.key;
    value.key_origin = setting.key_origin;
    setting = std::move(value);
  }

  Options& model_;
  Names types_;
  std::map<std::string, Block> blocks_;
  Names open_blocks_;
  std::map<std::string, Named> named_;
  std::vector<LayerDescription> layers_;
  Budget budget_;
};

}  // namespace

ModelDescription expand_blocks(Options& model, std::vector<ModelInput> inputs, const Registry& registry) {
  return Expander(model, registry).expand(std::move(inputs));
}

}  // namespace lamina
