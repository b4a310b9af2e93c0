// The rules of `lazy` and `local_sgd`, written out for one process, with the optimizer on the host.

#include <fmt/format.h>

#include "data/loader.hpp"
#include "distributed/cluster.hpp"
#include "train/datasets.hpp"
#include "train/model.hpp"

namespace lamina::test {
namespace {

constexpr double momentum = 0.9;
constexpr Index batch = 12;

std::string config(double rate, double with_momentum) {
  return fmt::format(R"(backends: [cpu]
model:
  input: [3, 10, 10]
  layers:
    - {{type: conv, name: first, channels: 5, kernel: 3, padding: same, bias: false}}
    - {{type: batch_norm, name: bn}}
    - silu
    - {{type: conv, name: second, channels: 7, kernel: 3, stride: 2, padding: 1}}
    - silu
    - flatten
    - {{type: dense, name: head, units: 3}}
data:
  train: {{type: synthetic, samples: 720}}
  val: {{type: synthetic, samples: 5}}
train:
  batch: {}
  shuffle: false
  loss: {{type: cross_entropy, label_smoothing: 0.6}}  # Steps overshoot its minimum, and gradients turn round.
  optimizer: {{type: sgd, lr: {}, momentum: {}}}
)",
                     batch, rate, with_momentum);
}

void add_to(HostTensor& total, const HostTensor& part, double times = 1) {
  for (Index i = 0; i < total.size(); ++i) total.set(i, total.at(i) + times * part.at(i));
}

double dot(const HostTensor& first, const HostTensor& second) {
  double sum = 0;
  for (Index i = 0; i < first.size(); ++i) sum += first.at(i) * second.at(i);
  return sum;
}

/// Gradients by one process, on the reference backend.
class Oracle {
 public:
  [[nodiscard]] NamedTensors first_weights() {
    model_.runner.plan({Purpose::train, {{batch, 3, 10, 10}}});
    return model_.runner.weights();
  }

  /// Of the mean loss of these samples. It also moves the running statistics among the weights.
  NamedTensors gradients(NamedTensors& weights, Index first, Index count) {
    Dataset some = data_.train;
    some.indices.assign(data_.train.indices.begin() + first, data_.train.indices.begin() + first + count);
    Batch samples;
    BOOST_REQUIRE(Loader(some, model_.recipe.data, {count}).next(samples));
    Network network = build_step(model_.recipe, model_.registry, {Purpose::train, samples.shapes()});
    Engine engine(open_backends(model_.registry, {"reference"}));
    for (const auto& [name, tensor] : weights) engine.set_state(name, tensor);
    // Plain descent at this rate moves each weight by so many times its gradient.
    constexpr double rate = 1024;
    engine.compile(network.graph)
        ->run({{input_feed(0), samples.inputs[0]},
               {target_name, samples.targets},
               {learning_rate_name, HostTensor::filled({}, rate)}});
    NamedTensors found;
    for (const Parameter& parameter : network.parameters) {
      HostTensor& weight = weights.at(parameter.name);
      if (!parameter.trainable) {
        weight = engine.state(parameter.name);
        continue;
      }
      HostTensor& gradient = found[parameter.name] = HostTensor::zeros(weight.shape);
      add_to(gradient, weight, 1 / rate);
      add_to(gradient, engine.state(parameter.name), -1 / rate);
    }
    return found;
  }

 private:
  Model model_{config(1, 0)};
  Datasets data_ = open_datasets(model_.recipe, model_.registry);
};

struct Learner {
  NamedTensors weights;
  double rate = 0;
  NamedTensors velocities;

  void update(const std::string& name, HostTensor gradient) {
    if (velocities.contains(name)) add_to(gradient, velocities[name], momentum);
    add_to(weights.at(name), gradient, -rate);
    velocities[name] = std::move(gradient);
  }
};

/// The first convolution and its batch norm are lazy, and the batch norm decides.
class LazyLearner {
 public:
  LazyLearner(NamedTensors weights, double rate, Index most)
      : learner_{std::move(weights), rate}, most_(most) {}

  void step(Oracle& oracle, Index number) {
    const NamedTensors gradients = oracle.gradients(learner_.weights, number * batch, batch);
    for (const auto& [name, gradient] : gradients) {
      if (name.starts_with("first.") || name.starts_with("bn.")) {
        add_to(sums_.try_emplace(name, HostTensor::zeros(gradient.shape)).first->second, gradient);
      } else {
        learner_.update(name, gradient);
      }
    }
    if (++waited_ < intervals_.back()) return;
    intervals_.push_back(next_interval(gradients));
    for (const auto& [name, sum] : std::exchange(sums_, {})) learner_.update(name, sum);
    waited_ = 0;
  }

  [[nodiscard]] const NamedTensors& weights() const { return learner_.weights; }
  [[nodiscard]] const std::vector<Index>& intervals() const { return intervals_; }

 private:
  [[nodiscard]] Index next_interval(const NamedTensors& latest) const {
    const auto over_layer = [](const NamedTensors& a, const NamedTensors& b) {
      return dot(a.at("bn.weight"), b.at("bn.weight")) + dot(a.at("bn.bias"), b.at("bn.bias"));
    };
    const Index k = intervals_.back();
    const bool agrees = over_layer(latest, sums_) - over_layer(latest, latest) >= 0;
    const bool adds_up = static_cast<double>(k) * over_layer(latest, latest) <= over_layer(sums_, sums_);
    if (agrees != adds_up) return k;
    return std::clamp<Index>(agrees ? k + 1 : k - 1, 1, most_);
  }

  Learner learner_;
  Index most_;
  NamedTensors sums_;
  Index waited_ = 0;
  std::vector<Index> intervals_ = {1};
};

/// Each group has so many ranks, and each rank as many samples.
NamedTensors by_local_sgd(const std::vector<Index>& groups, Index ranks, Index period, Index steps,
                          double rate) {
  Oracle oracle;
  std::vector<Learner> learners(groups.size(), {oracle.first_weights(), rate});
  for (Index step = 0; step < steps; ++step) {
    Index first = step * batch;
    for (std::size_t group = 0; group < groups.size(); ++group) {
      const Index count = groups[group] * batch / ranks;
      for (auto& [name, gradient] : oracle.gradients(learners[group].weights, first, count))
        learners[group].update(name, gradient);
      first += count;
    }
    if ((step + 1) % period != 0 && step + 1 != steps) continue;
    NamedTensors mean;
    for (std::size_t group = 0; group < groups.size(); ++group) {
      for (const auto& [name, tensor] : learners[group].weights) {
        add_to(mean.try_emplace(name, HostTensor::zeros(tensor.shape)).first->second, tensor,
               static_cast<double>(groups[group]) / static_cast<double>(ranks));
      }
    }
    for (Learner& learner : learners) learner.weights = mean;
  }
  return learners[0].weights;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(rules, Cluster)

BOOST_AUTO_TEST_CASE(lazy_follows_its_rule) {
  constexpr double rate = 0.05;
  write("rule.yaml", config(rate, momentum));
  for (const Index most : {2, 4}) {
    Oracle oracle;
    LazyLearner model(oracle.first_weights(), rate, most);
    for (Index step = 0; step < 60; ++step) model.step(oracle, step);
    const std::vector<Index>& intervals = model.intervals();
    BOOST_TEST_MESSAGE(fmt::format("intervals: {}", fmt::join(intervals, " ")));
    BOOST_TEST(std::ranges::max(intervals) == most);
    BOOST_TEST(!std::ranges::is_sorted(intervals), "the interval should also shrink");
    for (const int ranks : {1, 3}) {
      const std::string cap = most == 4 ? "" : "distributed.max_interval=2";
      BOOST_TEST(distance(model.weights(), trained(ranks, "rule.yaml distributed.strategy=lazy " + cap)) <
                 1e-4);
    }
    BOOST_TEST(distance(model.weights(), trained(1, "rule.yaml")) > 1e-3);
  }
}

BOOST_AUTO_TEST_CASE(local_sgd_follows_its_rule) {
  constexpr double rate = 0.05;
  write("rule.yaml", config(rate, momentum));
  const std::string run = "rule.yaml train.steps=10 distributed.strategy=local_sgd ";
  BOOST_TEST(distance(by_local_sgd({1, 1, 1}, 3, 8, 10, rate), trained(3, run)) < 1e-4);
  BOOST_TEST(distance(by_local_sgd({2, 2}, 4, 3, 10, rate),
                      trained(4, run + "distributed.groups=2 distributed.period=3")) < 1e-4);
  const NamedTensors uneven = by_local_sgd({2, 1}, 3, 4, 10, rate);
  BOOST_TEST(distance(uneven, trained(3, run + "distributed.groups=2 distributed.period=4")) < 1e-4);
  BOOST_TEST(distance(uneven, trained(3, run + "distributed.groups=2 distributed.period=5")) > 1e-3);
}

BOOST_AUTO_TEST_CASE(averaging_after_every_step_is_plain_training_however_the_samples_fall) {
  // Without batch norm, and in the last batch of each epoch only one group has a sample.
  const std::string run = "small.yaml model.layers.1=silu ";
  NamedTensors alone = trained(1, run);
  BOOST_TEST(
      distance(alone,
               trained(4, run + "distributed.strategy=local_sgd distributed.period=1 distributed.groups=3")) <
      1e-4);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
