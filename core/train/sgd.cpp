#include "train/sgd.hpp"

#include <lamina/optimizer.hpp>

namespace lamina {
namespace {

/// As in PyTorch: decay joins the gradient before momentum, and the rate applies after it.
class Sgd final : public Optimizer {
 public:
  explicit Sgd(Options& options)
      : momentum_(options.get_or("momentum", 0.0, zero_to_below_one)),
        weight_decay_(options.get_or("weight_decay", 0.0, non_negative)),
        nesterov_(options.get_or("nesterov", false)) {
    if (nesterov_ && momentum_ == 0) options.fail("nesterov", "\"nesterov\" needs a momentum above 0");
  }

  void emit(const Update& update) const override {
    Graph& graph = update.graph;
    const double decay = weight_decay_ * update.decay_multiplier;
    const Expr gradient = decay == 0 ? Expr(update.gradient) : update.gradient + decay * update.weight;
    const auto moved = [&](const Expr& direction) {
      return update.weight - update.learning_rate * direction;
    };
    if (momentum_ == 0) {
      graph.assign(update.weight, map(graph, moved(gradient)));
      return;
    }
    const Value memory = update.memory("momentum");
    const Expr velocity = momentum_ * memory + gradient;
    const Expr direction = nesterov_ ? gradient + momentum_ * velocity : velocity;
    const std::vector<Value> next = evaluate(graph, {{moved(direction)}, {velocity}});
    graph.assign(update.weight, next[0]);
    graph.assign(memory, next[1]);
  }

 private:
  double momentum_;
  double weight_decay_;
  bool nesterov_;
};

}  // namespace

void register_sgd(Registry& registry) { registry.optimizers.add("sgd", factory<Sgd>()); }

}  // namespace lamina
