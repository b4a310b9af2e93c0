#include "formats/onnx/assembly.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include <boost/algorithm/string/case_conv.hpp>

#include "graph/require.hpp"
#include "layers/shapes.hpp"
#include "model/sizes.hpp"

namespace lamina::onnx {
namespace {

/// Longer tensors are kept with the weights, and not in the description.
constexpr Index longest_literal = 16;

std::string without_suffix(std::string name, std::string_view suffix) {
  if (name.ends_with(suffix)) name.resize(name.size() - suffix.size());
  return name;
}

/// PyTorch calls a node "/features/features.0/Conv". This gives "features.0", or "features.0.conv".
std::string module_path(const Operation& operation, bool with_operator) {
  std::string path;
  std::string previous;
  std::string_view rest = std::string_view(operation.name).substr(1);
  for (std::size_t end = 0; (end = rest.find('/')) != std::string_view::npos; rest.remove_prefix(end + 1)) {
    const std::string_view part = rest.substr(0, end);
    const bool continues = !previous.empty() && part.starts_with(previous + ".");
    path.append(".").append(part.substr(continues ? previous.size() + 1 : 0));
    previous = part;
  }
  const std::string kind = boost::to_lower_copy(operation.type);
  if (path.empty() || (with_operator && !previous.starts_with(kind))) path.append(".").append(kind);
  return path.substr(1);
}

std::string name_for(const Operation& operation, bool has_weights) {
  if (operation.name.starts_with('/')) return module_path(operation, !has_weights);
  return operation.name.empty() ? boost::to_lower_copy(operation.type) : operation.name;
}

/// Exporters do not say which tensors were trained. The others are anchors, grids, means and the like.
bool is_named_like_parameter(std::string_view name) {
  return std::ranges::any_of(std::array{"weight", "bias", "gamma", "beta", "layer_scale"},
                             [&](std::string_view ending) { return name.ends_with(ending); });
}

bool have_one_batch_size(std::span<const ModelInput> inputs) {
  return inputs[0].batch &&
         std::ranges::count(inputs, inputs[0].batch, &ModelInput::batch) == std::ssize(inputs);
}

}  // namespace

std::string plain_name(std::string_view name) {
  std::string plain;
  for (const char letter : name) {
    const char separator = letter == '/' || letter == '.' ? '.' : '_';
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0) {
      plain += letter;
    } else if (!plain.empty()) {
      plain += separator;
    }
  }
  return plain.empty() ? "unnamed" : plain;
}

Operand Operand::of(Tensor tensor, std::string name) {
  Operand operand{std::move(name), tensor.type, tensor.shape};
  operand.known = std::make_shared<const Tensor>(std::move(tensor));
  return operand;
}

Index Operand::axis(Index given) const {
  require(given >= -rank() && given < rank(), "a tensor of shape {} has no axis {}", shape_text(shape),
          given);
  return given < 0 ? given + rank() : given;
}

std::optional<double> Operand::lone_number() const {
  const std::optional<double> number = known && size() == 1 ? known->at(0).number() : std::nullopt;
  return number && is_real(type) ? decimal(static_cast<float>(*number)) : number;
}

Option::Option(std::string name, const Formula& formula) : key(std::move(name)), value(setting_of(formula)) {}

Option::Option(std::string name, const Formulas& formulas) : key(std::move(name)), value(Setting::list()) {
  for (const Formula& formula : formulas) value.items.push_back(setting_of(formula));
}

Option::Option(std::string name, bool flag)
    : key(std::move(name)), value{.kind = Setting::Kind::scalar, .text = flag ? "true" : "false"} {}

Assembly::Assembly(std::vector<ModelInput> inputs, const Registry& registry, const Shapes& trial)
    : model_{.description = {std::move(inputs)}},
      trial_(trial),
      builder_(model_.description.inputs, registry, trial),
      widens_(have_one_batch_size(model_.description.inputs)) {
  for (const ModelInput& input : model_.description.inputs) names_.insert(input.name);
}

Operand Assembly::input(std::size_t position, Type type) const {
  Operand operand{model_.description.inputs[position].name, type, trial_[position]};
  if (widens_) operand.batch_axis = 0;
  return operand;
}

void Assembly::begin(const Operation& operation, bool gives_output) {
  operation_ = &operation;
  base_name_ = gives_output ? operation.outputs[0] : name_for(operation, false);
}

Operand Assembly::add(const std::string& type, const Operands& inputs, const LayerOptions& options,
                      const Weights& weights) {
  LayerDescription layer{.name = base_name_, .type = type, .options = Setting::map()};
  for (const Operand& input : inputs) layer.inputs.push_back(running(input).name);
  for (const Option& option : options) layer.options.set(option.key, option.value);
  if (!weights.empty()) {
    const std::string& source = weights[0].second.name;
    layer.name =
        source.ends_with(".weight") ? without_suffix(source, ".weight") : name_for(*operation_, true);
  }
  layer.name = unused_name(layer.name);
  if (type == "conv" || type == "conv_transpose" || type == "dense") layer.share = owner_of(layer, weights);
  const bool lacks_bias = weights.size() == 1 && layer.share.empty() && (type == "conv" || type == "dense");
  Operand y = append(std::move(layer), weights);
  y.lacks_bias = lacks_bias;
  if (inputs.empty()) return y;
  y.type = inputs[0].type;
  y.batch_axis = inputs[0].batch_axis;
  return y;
}

Operand Assembly::add_per_sample(const std::string& type, const Operand& x, const LayerOptions& options,
                                 const Weights& weights) {
  if (x.batch_axis > 0) mixes_samples();
  return add(type, {x}, options, weights);
}

Operand Assembly::add_along(Index axis, const std::string& type, const Operands& inputs,
                            LayerOptions options) {
  works_along(inputs[0], {axis});
  options.emplace_back("axis", axis);
  if (axis == 0) options.emplace_back("any_axis", true);
  return add(type, inputs, options);
}

bool Assembly::add_bias(const Operand& x, const Operand& bias) {
  if (!x.lacks_bias || !bias.known || !bias.known->terms.empty() || bias.rank() > x.rank()) return false;
  LayerDescription& layer = *std::ranges::find(model_.description.layers, x.name, &LayerDescription::name);
  const Index axis = layer.type == "dense" ? x.rank() - 1 : 1;
  const Index own_axis = axis - (x.rank() - bias.rank());
  if (own_axis < 0 || bias.shape[own_axis] != x.shape[axis] || bias.size() != x.shape[axis]) return false;
  layer.options.erase("bias");
  model_.tensors[layer.name + ".bias"] = HostTensor::from({bias.size()}, bias.known->reals);
  return true;
}

Operand Assembly::append(LayerDescription layer, const Weights& weights) {
  const std::size_t earlier = builder_.parameters().size();
  const Value y = builder_.add(layer);
  for (const Parameter& parameter : std::span(builder_.parameters()).subspan(earlier)) {
    const auto given =
        std::ranges::find(weights, parameter.name.substr(layer.name.size() + 1), &Weights::value_type::first);
    const Tensor& tensor = *given->second.known;
    require(tensor.shape == parameter.value.shape, "its {} has the shape {}, but its input needs {}",
            given->first, shape_text(tensor.shape), shape_text(parameter.value.shape));
    model_.tensors[parameter.name] = tensor.on_host();
  }
  return {model_.description.layers.emplace_back(std::move(layer)).name, Type::float32, y.shape};
}

Operand Assembly::running(const Operand& x) {
  if (!x.known) return x;
  if (const auto found = running_.find(x.known); found != running_.end()) return found->second;
  require(x.size() > 0, "an empty tensor is not supported");
  const Tensor& tensor = *x.known;
  const bool trainable = is_real(x.type) && is_named_like_parameter(x.name);
  const bool finite = std::ranges::all_of(tensor.reals, [](float element) { return std::isfinite(element); });
  LayerDescription layer{.name = unused_name(x.name.empty() ? "constant" : without_suffix(x.name, ".weight")),
                         .type = "tensor",
                         .options = Setting::map()};
  layer.options.set("shape", Option("shape", x.shape).value);
  if (!are_numbers(tensor.terms) || (x.size() <= longest_literal && finite && !trainable)) {
    layer.type = "constant";
    layer.options.set("value", Option("value", tensor.elements()).value);
  } else if (!trainable) {
    layer.options.set("trainable", Option("trainable", false).value);
  }
  return running_[x.known] = append(std::move(layer), {{trainable ? "weight" : "value", x}});
}

std::string Assembly::unused_name(const std::string& wanted) {
  const std::string plain = plain_name(wanted);
  std::string name = plain;
  while (!names_.insert(name).second) name = fmt::format("{}_{}", plain, ++last_numbers_[plain]);
  return name;
}

std::string Assembly::owner_of(const LayerDescription& layer, const Weights& weights) {
  std::vector<std::string> key = operation_->inputs;
  key[0] = layer.type;
  const auto [entry, is_new] = owners_.emplace(std::move(key), layer.name);
  const std::string& owner = entry->second;
  const bool same = !is_new && std::ranges::all_of(weights, [&](const auto& weight) {
    const auto stored = model_.tensors.find(owner + "." + weight.first);
    return stored != model_.tensors.end() && stored->second == weight.second.known->on_host();
  });
  return same ? owner : "";
}

Formula Assembly::extent(const Operand& x, Index axis) const {
  const Formula batch = Formula::whole(trial_[0][0]);
  if (x.known) return Formula::whole(x.shape[axis]);
  if (x.batch_axis != axis) return Formula::size(x.name, axis);
  if (x.shape[axis] == trial_[0][0]) return Formula::whole(x.shape[axis]);
  return Formula::size(x.name, axis) * batch / Formula::size(model_.description.inputs[0].name, 0);
}

Formulas Assembly::extents(const Operand& x) const {
  Formulas all(x.shape.size());
  for (Index axis = 0; axis < x.rank(); ++axis) all[axis] = extent(x, axis);
  return all;
}

Formula Assembly::widened(const Formula& extent) const {
  return extent / Formula::whole(trial_[0][0]) * Formula::size(model_.description.inputs[0].name, 0);
}

bool Assembly::leads_with_batch(const Operand& x) const {
  return x.batch_axis == 0 && x.shape[0] == trial_[0][0];
}

double Assembly::tried(const Formula& formula) const {
  const auto extent_of = [this](const Formula& size) { return builder_.extent(size); };
  return formula.replacing(Formula::Kind::size, extent_of).number().value_or(NAN);
}

Shape Assembly::tried(const Formulas& formulas) const {
  Formulas numbers(formulas.size());
  std::ranges::transform(formulas, numbers.begin(),
                         [this](const Formula& formula) { return tried(formula); });
  return whole_numbers(numbers);
}

void Assembly::works_along(const Operand& x, const Shape& axes) {
  if (std::ranges::count(axes, x.batch_axis.value_or(-1)) > 0) mixes_samples();
}

std::optional<Index> Assembly::common_batch_axis(const Operands& operands, Index rank) {
  for (const Operand& leader : operands) {
    if (!leader.batch_axis) continue;
    const Index from_end = leader.rank() - *leader.batch_axis;
    for (const Operand& x : operands) {
      const Index axis = x.rank() - from_end;
      const bool agrees = x.batch_axis
                              ? x.batch_axis == axis && x.shape[axis] == leader.shape[*leader.batch_axis]
                              : axis < 0 || x.shape[axis] == 1;
      if (!agrees) mixes_samples();
    }
    return rank - from_end;
  }
  return {};
}

std::optional<Index> Assembly::batch_axis_as(const Operand& x, const Shape& shape) {
  if (!x.batch_axis) return {};
  const Index outside = element_count(std::span(x.shape).first(*x.batch_axis));
  for (Index axis = 0; axis < std::ssize(shape); ++axis) {
    if (element_count(std::span(shape).first(axis)) == outside && shape[axis] % trial_[0][0] == 0)
      return axis;
  }
  mixes_samples();
  return {};
}

void Assembly::add_output(const Operand& x, const std::string& name) {
  ModelDescription& description = model_.description;
  if (!leads_with_batch(x)) mixes_samples();
  Operand output = running(x);
  base_name_ = name;
  if (std::ranges::count(description.outputs, output.name) > 0 ||
      std::ranges::count(description.inputs, output.name, &ModelInput::name) > 0) {
    output = add("identity", {output});
  }
  description.outputs.push_back(output.name);
}

void Assembly::drop_unread_rearrangements() {
  auto& layers = model_.description.layers;
  std::set<std::string> read(model_.description.outputs.begin(), model_.description.outputs.end());
  const auto is_unread = [&](const LayerDescription& layer) {
    return !read.contains(layer.name) &&
           (layer.type == "view" || layer.type == "reshape" || layer.type == "transpose");
  };
  for (LayerDescription& layer : std::views::reverse(layers)) {
    if (is_unread(layer)) continue;
    read.insert(layer.inputs.begin(), layer.inputs.end());
    replace_sizes(layer.options, [&](const Formula& size) {
      read.insert(size.name());
      return size;
    });
  }
  std::erase_if(layers, is_unread);
}

ModelFile Assembly::finish() {
  drop_unread_rearrangements();
  if (widens_) {
    for (ModelInput& input : model_.description.inputs) input.batch.reset();
  }
  return std::move(model_);
}

}  // namespace lamina::onnx
