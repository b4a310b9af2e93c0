#include "distributed/cluster.hpp"

#include <cmath>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace lamina::test {

Cluster::Cluster() {
  write("smooth.yaml", R"(task: classify
backends: [cpu]
model:
  input: [1, 28, 28]
  blocks:
    unit:
      params: {channels: 32}
      layers:
        - {type: conv, name: conv, channels: $channels, kernel: 3, padding: same, bias: false}
        - {type: batch_norm, name: bn}
        - silu
  layers:
    - {type: unit, name: stage1, repeat: 2}
    - {type: avg_pool, kernel: 2}
    - {type: unit, name: stage2, repeat: 2, channels: 64}
    - {type: avg_pool, kernel: 2}
    - flatten
    - {type: dense, name: hidden, units: 128}
    - silu
    - {type: dropout, rate: 0.3}
    - {type: dense, name: head, units: 10}
data:
  train: {type: synthetic, samples: 227}
  val: {type: synthetic, samples: 51, seed: 1}
train:
  batch: 25
  optimizer: {type: sgd, lr: 0.05, momentum: 0.9, nesterov: true, weight_decay: 5e-4}
)");
  write("small.yaml", R"(task: classify
backends: [cpu]
model:
  input: [3, 10, 10]
  layers:
    - {type: conv, name: first, channels: 5, kernel: 3, padding: same, bias: false}
    - {type: batch_norm, name: bn}
    - silu
    - {type: conv, name: second, channels: 7, kernel: 3, stride: 2, padding: 1}
    - silu
    - flatten
    - {type: dense, name: hidden, units: 61}
    - silu
    - {type: dropout, rate: 0.2}
    - {type: dense, name: head, units: 3}
data:
  train: {type: synthetic, samples: 41}
  val: {type: synthetic, samples: 23, seed: 1}
train:
  epochs: 2
  batch: 10
  optimizer: {type: sgd, lr: 0.05, momentum: 0.9}
distributed: {bucket_kb: 1}
)");
}

std::string Cluster::program(int ranks) {
  // A job that hangs must fail its test.
  return ranks == 1
             ? "'" LAMINA_PROGRAM "' "
             : fmt::format("MPIEXEC_TIMEOUT=300 '" LAMINA_MPIEXEC "' -n {} '" LAMINA_PROGRAM "' ", ranks);
}

Outcome Cluster::launch(int ranks, const std::string& arguments) {
  return shell(program(ranks) + arguments + " </dev/null");
}

nlohmann::json Cluster::result_of(int ranks, const std::string& arguments) {
  const Outcome outcome = launch(ranks, arguments + " --json");
  if (outcome.status != 0)
    throw std::runtime_error(
        fmt::format("{} on {} ranks failed: {}{}", arguments, ranks, outcome.out, outcome.err));
  return nlohmann::json::parse(outcome.out);
}

NamedTensors Cluster::trained(int ranks, const std::string& arguments) {
  ++runs_;
  result_of(ranks, fmt::format("train {} --out {}", arguments, last_folder()));
  return checkpoint(last_folder());
}

NamedTensors Cluster::checkpoint(const std::string& folder) const {
  return read_safetensors(path() / folder / "last.safetensors").tensors;
}

double distance(const NamedTensors& expected, const NamedTensors& given) {
  double largest = 0;
  for (const auto& [name, tensor] : expected) {
    const auto other = given.find(name);
    if (other == given.end() || other->second.shape != tensor.shape)
      throw std::runtime_error(name + " is missing");
    for (Index i = 0; i < tensor.size(); ++i) {
      const double apart = std::abs(tensor.at(i) - other->second.at(i));
      largest = std::isnan(apart) ? INFINITY : std::max(largest, apart);
    }
  }
  return largest;
}

}  // namespace lamina::test
