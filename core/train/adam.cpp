#include "train/adam.hpp"

#include <lamina/optimizer.hpp>

namespace lamina {
namespace {

/// 1 - beta^t at step t: what an average that starts at zero has gathered of a constant. Kept as such an
/// average, it needs no count, and loses nothing to cancellation. A cohort shares it.
Value gathered_share(Graph& graph, const Value& share, double beta) {
  if (graph.latest(share) == share) graph.assign(share, map(graph, share * beta + (1 - beta)));
  return graph.latest(share);
}

/// Adam adds the decay to the gradient. AdamW, which is `decoupled`, takes it from the weight.
template <bool decoupled>
class Adam final : public Optimizer {
 public:
  explicit Adam(Options& options)
      : betas_(options.get_or<std::vector<double>>("betas", {0.9, 0.999}, zero_to_below_one)),
        eps_(options.get_or("eps", 1e-8, positive)),
        weight_decay_(options.get_or("weight_decay", decoupled ? 0.01 : 0.0, non_negative)) {
    if (betas_.size() != 2) options.fail("betas", "\"betas\" must be two numbers");
  }

  void emit(const Update& update) const override {
    Graph& graph = update.graph;
    Expr gradient = update.gradient;
    Expr weight = update.weight;
    const double decay = weight_decay_ * update.decay_multiplier;
    if (decay != 0 && decoupled) weight = weight * map(graph, 1 - update.learning_rate * decay);
    if (decay != 0 && !decoupled) gradient = gradient + weight * decay;

    const Value rate =
        map(graph, update.learning_rate / gathered_share(graph, update.common("mean_share"), betas_[0]));
    const Value widening =
        map(graph, 1 / sqrt(gathered_share(graph, update.common("square_share"), betas_[1])));
    const Value old_mean = update.memory("mean");
    const Value old_square = update.memory("square");
    const Expr mean = old_mean * betas_[0] + gradient * (1 - betas_[0]);
    const Expr square = old_square * betas_[1] + gradient * gradient * (1 - betas_[1]);
    const std::vector<Value> next =
        evaluate(graph, {{weight - rate * mean / (sqrt(square) * widening + eps_)}, {mean}, {square}});
    graph.assign(update.weight, next[0]);
    graph.assign(old_mean, next[1]);
    graph.assign(old_square, next[2]);
  }

 private:
  std::vector<double> betas_;
  double eps_;
  double weight_decay_;
};

}  // namespace

void register_adam(Registry& registry) {
  registry.optimizers.add("adam", factory<Adam<false>>());
  registry.optimizers.add("adamw", factory<Adam<true>>());
}

}  // namespace lamina
