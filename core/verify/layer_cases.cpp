#include "verify/layer_cases.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <lamina/loss.hpp>

#include "layers/arity.hpp"
#include "model/network.hpp"
#include "verify/tensors.hpp"
#include "verify/trial.hpp"

namespace lamina::verify {
namespace {

/// The first on which a layer gives finite results is taken. The second suits logarithms and probabilities.
constexpr std::array ranges = {Interval{-2, 2}, Interval{0.1, 0.9}};

constexpr double step = 1.0 / 256;
constexpr double gradient_tolerance = 5e-3;
constexpr Index most_probes = 300;
constexpr const char* weights_feed = "output weights";

/// A tensor whose gradient is checked.
struct Wanted {
  std::string label;
  NamedValue source;
};

/// The sum of a trial's first output, each element times its weight, as a function of the trial's tensors.
class Objective {
 public:
  Objective(Fragment fragment, Engine& reference) : fragment_(std::move(fragment)), reference_(reference) {
    fragment_.graph.outputs.resize(1);
    plan_ = reference.compile(fragment_.graph, {.optimize = false});
    center_ = run_fragment(fragment_, reference_, *plan_)[0];
  }

  [[nodiscard]] bool is_finite() const { return std::isfinite(peak_of(center_)); }

  /// The least and the most that its slope can be, going by a step to either side. Around a kink, such as
  /// ReLU's, the two are far apart, and any slope between them is right.
  std::pair<double, double> slopes(const std::string& name, Index element) {
    HostTensor& tensor = (fragment_.feeds.contains(name) ? fragment_.feeds : fragment_.states).at(name);
    const HostTensor& weights = fragment_.feeds.at(weights_feed);
    const double original = tensor.at(element);
    std::pair bounds(HUGE_VAL, -HUGE_VAL);
    for (const double offset : {-step, step}) {
      tensor.set(element, original + offset);
      const HostTensor moved = run_fragment(fragment_, reference_, *plan_)[0];
      double change = 0;
      double variance = 0;
      for (Index i = 0; i < moved.size(); ++i) {
        change += weights.at(i) * (moved.at(i) - center_.at(i));
        if (moved.at(i) != center_.at(i) || moved.size() == 1)
          variance += std::pow(weights.at(i) * moved.at(i), 2);
      }
      const double slope = change / (tensor.at(element) - original);
      // The outputs are rounded to fp32, a few times over.
      const double noise = 0x1p-22 * std::sqrt(variance) / step;
      bounds = {std::min(bounds.first, slope - noise), std::max(bounds.second, slope + noise)};
    }
    tensor.set(element, original);
    return bounds;
  }

 private:
  Fragment fragment_;
  Engine& reference_;
  std::unique_ptr<Plan> plan_;
  HostTensor center_;
};

void audit_gradient(Objective& objective, const Wanted& wanted, const HostTensor& gradient) {
  HostTensor nearest = gradient;
  const Index probes = std::min(gradient.size(), most_probes);
  ErrorSum error;
  for (Index probe = 0; probe < probes; ++probe) {
    const Index i = probe * gradient.size() / probes;
    const auto [least, most] = objective.slopes(wanted.source.name, i);
    // The function is not finite a step away, so this element can tell nothing.
    if (!std::isfinite(most - least)) continue;
    nearest.set(i, std::isnan(gradient.at(i)) ? least : std::clamp(gradient.at(i), least, most));
    error.add(gradient.at(i), nearest.at(i));
  }
  if (!error.exceeds(gradient_tolerance)) return;
  throw Error(Fault::mismatch,
              fmt::format("the gradient for {} is off by {:.2g} from finite differences; {}", wanted.label,
                          error.relative(), difference_text(gradient, nearest)));
}

/// Adds y and its gradients to the trial's outputs, and gives it its audit.
void finish(Trial& trial, const Value& y, const std::vector<Wanted>& wanted,
            const std::vector<std::string>& inputs) {
  trial.may_be_sensitive = true;
  trial.check(y);
  trial.feeds[weights_feed] = trial.random(y.shape, y.size() == 1 ? positive : Interval{});
  std::vector<Value> sources;
  sources.reserve(wanted.size());
  for (const Wanted& each : wanted) sources.push_back(each.source.value);
  const Value total = sum_all(trial.graph, y * trial.graph.input(weights_feed, y.shape));
  trial.check(gradients(trial.graph, total, sources));

  trial.audit = [wanted, inputs](Trial& built, Engine& reference) {
    for (const Interval& range : ranges) {
      for (const std::string& name : inputs) built.feeds[name] = built.random(built.feeds[name].shape, range);
      Objective objective(built, reference);
      if (!objective.is_finite()) continue;
      const Results results = run_plainly(built, reference);
      for (std::size_t i = 0; i < wanted.size(); ++i) audit_gradient(objective, wanted[i], results[i + 1]);
      return;
    }
    throw Error(Fault::mismatch, "its output is not finite, for inputs in (-2, 2) or in (0.1, 0.9)");
  };
}

/// What `build` gives for the first shape that it takes.
template <class Build>
auto on_first_shape(const std::vector<Shape>& shapes, const Build& build) {
  std::string first_refusal;
  for (const Shape& shape : shapes) {
    try {
      return build(shape);
    } catch (const Error& error) {
      if (first_refusal.empty()) first_refusal = error.what();
    }
  }
  throw Error(Fault::backend, "it takes none of the shapes that were tried: " + first_refusal);
}

template <class T>
std::unique_ptr<T> make_or_decline(const Setting& entry, const Catalog<Factory<T>>& catalog,
                                   const char* flag) {
  try {
    return Options(entry).make(catalog);
  } catch (const Error& error) {
    throw Error(Fault::backend, fmt::format("{}; give its options as in --{} '{{type: {}, ...}}'",
                                            error.what(), flag, Options(entry).get<std::string>("type")));
  }
}

void build_layer(Trial& trial, const std::string& name, const Setting& entry, const Registry& registry) {
  const std::size_t arity = CountedLayer::arity_of(*make_or_decline(entry, registry.layers, "layer")).least;
  Options options(entry);
  // Cases share an engine, so the layer's name must keep its tensors apart from those of any other.
  LayerDescription layer{
      .name = name, .type = options.get<std::string>("type"), .options = options.resolved()};
  layer.options.erase("type");
  for (std::size_t i = 0; i < arity; ++i) layer.inputs.push_back(input_feed(i));

  Network network = on_first_shape(
      {{2, 4, 6, 6}, {4, 8}, {2, 4, 8}, {2, 4, 4, 4, 4}, {2, 3, 16, 16}}, [&](const Shape& shape) {
        ModelDescription model{.layers = {layer}, .outputs = {name}};
        for (const std::string& input : layer.inputs)
          model.inputs.push_back({input, Extents(shape.size() - 1)});
        return build_network(model, registry, Shapes(arity, shape), {.mode = Mode::training});
      });
  trial.graph = std::move(network.graph);
  trial.graph.layer = name;
  std::vector<Wanted> wanted;
  for (const NamedValue& input : trial.graph.inputs) {
    trial.feeds[input.name] = HostTensor::zeros(input.value.shape, input.value.dtype);
    if (input.value.dtype == DType::f32) wanted.push_back({input.name, input});
  }
  for (const Parameter& parameter : network.parameters) {
    // A tensor that starts at 0 or 1 would hide a missing factor.
    HostTensor contents = initial_value(parameter, 0);
    const HostTensor shifts = trial.random(contents.shape, {0.1, 0.4});
    const bool is_constant = parameter.initializer.spread == 0;
    for (Index i = 0; is_constant && i < contents.size(); ++i) contents.set(i, contents.at(i) + shifts.at(i));
    trial.states[parameter.name] = std::move(contents);
    if (parameter.trainable)
      wanted.push_back({parameter.name.substr(name.size() + 1), {parameter.name, parameter.value}});
  }
  finish(trial, network.outputs[0].value, wanted, layer.inputs);
}

void build_loss(Trial& trial, const Setting& entry, const Registry& registry) {
  const std::unique_ptr<Loss> loss = make_or_decline(entry, registry.losses, "loss");
  const Value value = on_first_shape({{4, 6}, {2, 3, 4, 4}, {4, 1}}, [&](const Shape& shape) {
    trial.graph = {};
    trial.feeds.clear();
    const Value prediction = trial.input(shape);
    const TargetType type = loss->target_type(shape);
    const Interval labels{0, static_cast<double>(shape[1]), true};
    const Value target = trial.input(type.shape, type.dtype == DType::f32 ? ranges[1] : labels, type.dtype);
    return loss->emit(trial.graph, prediction, target);
  });
  const NamedValue prediction = trial.graph.inputs[0];
  finish(trial, value, {{"the prediction", prediction}}, {prediction.name});
}

}  // namespace

NamedCase layer_case(const std::string& label, const Setting& entry, const Registry& registry) {
  const std::string name = "layer/" + label;
  return {name, [=, &registry](Trial& trial) { build_layer(trial, name, entry, registry); }};
}

NamedCase loss_case(const std::string& label, const Setting& entry, const Registry& registry) {
  return {"loss/" + label, [=, &registry](Trial& trial) { build_loss(trial, entry, registry); }};
}

}  // namespace lamina::verify
