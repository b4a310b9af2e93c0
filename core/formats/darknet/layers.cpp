#include "formats/darknet/layers.hpp"

#include <lamina/layer.hpp>

#include "formats/fields.hpp"

namespace lamina::darknet {
namespace {

Expr elu(const Expr& x, double alpha) { return select(x > 0, x, (exp(min(x, 0)) - 1) * alpha); }

/// A line with one slope between two points, and another beyond them.
Expr bent(const Expr& x, double low, double high, double inner_slope, double outer_slope) {
  const Expr inside = min(max(x, low), high);
  return (inside - low) * inner_slope + (x - inside) * outer_slope;
}

/// The activations that have no layer of their own.
const Catalog<Factory<Layer>>& rare_activations() {
  static const Catalog<Factory<Layer>> catalog = [] {
    Catalog<Factory<Layer>> all("function");
    all.add("elu", activation([](const Expr& x) { return elu(x, 1); }));
    all.add("selu", activation([](const Expr& x) { return elu(x, 1.6732) * 1.0507; }));
    all.add("loggy", activation([](const Expr& x) { return sigmoid(x) * 2 - 1; }));
    all.add("ramp", activation([](const Expr& x) { return max(x, 0) + x * 0.1; }));
    all.add("plse", activation([](const Expr& x) { return bent(x, -4, 4, 0.125, 0.01); }));
    all.add("lhtan", activation([](const Expr& x) { return bent(x, 0, 1, 1, 0.001); }));
    all.add("hard_mish", activation([](const Expr& x) { return x * min(max(x * 0.5 + 1, 0), 1); }));
    return all;
  }();
  return catalog;
}

}  // namespace

const std::map<std::string, ActivationLayer>& activations() {
  static const std::map<std::string, ActivationLayer> table = [] {
    std::map<std::string, ActivationLayer> all = {{"gelu", {"gelu", map_of({{"approximate", "tanh"}})}},
                                                  {"hardtan", {"clip", map_of({{"min", -1}, {"max", 1}})}},
                                                  {"leaky", {"leaky_relu", map_of({{"slope", 0.1}})}},
                                                  {"linear", {}},
                                                  {"logistic", {"sigmoid"}},
                                                  {"relie", {"leaky_relu", map_of({{"slope", 0.01}})}},
                                                  {"swish", {"silu"}}};
    for (const char* name : {"mish", "relu", "relu6", "silu", "tanh"}) all[name] = {name};
    for (const std::string& name : rare_activations().names())
      all[name] = {"darknet_activation", map_of({{"function", name}})};
    return all;
  }();
  return table;
}

void register_layers(Registry& registry) {
  registry.layers.add("darknet_activation", [](Options& options) {
    return (*rare_activations().find(options.choice("function", rare_activations().names())))(options);
  });
  registry.layers.add("scale", [](Options& options) {
    return activation([factor = options.get<double>("factor")](const Expr& x) { return x * factor; })(
        options);
  });
}

}  // namespace lamina::darknet
