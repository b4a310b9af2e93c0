// Times formulas on the CPU backend beside hand-written loops that do the same, on one thread.

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <lamina/builder.hpp>

#include "runtime/backends.hpp"
#include "runtime/engine.hpp"
#include "runtime/plugins.hpp"

#ifdef __x86_64__
#define FOR_EACH_INSTRUCTION_SET [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#else
#define FOR_EACH_INSTRUCTION_SET
#endif

namespace lamina {
namespace {

constexpr Index channels = 64;

/// The tensors of both contenders, each in aligned memory of its own.
class Contest {
 public:
  explicit Contest(const Registry& registry) : engine_(open_backends(registry, {"cpu"}, {.threads = 1})) {}

  Graph graph;

  std::pair<Value, float*> tensor(const Shape& shape) {
    const std::string name = std::to_string(buffers_.size());
    const HostTensor contents = HostTensor::filled(shape, 0.5);
    engine_.set_state(name, contents);
    buffers_.push_back(device().allocate(std::ssize(contents.bytes)));
    const BufferView view{buffers_.back().get()};
    device().upload(contents.bytes, view);
    return {graph.state(name, shape), view.data<float>()};
  }

  void report(std::string_view name, Index elements, const Launches& by_hand) {
    constexpr int rounds = 21;
    const auto plan = engine_.compile(graph);
    std::vector<double> ours;
    std::vector<double> theirs;
    for (int round = 0; round < rounds; ++round) {
      // Each runs once first, to bring its tensors into the cache.
      plan->run({});
      ours.push_back(0);
      for (const StepTime& step : plan->profile({})) ours.back() += step.seconds;
      by_hand();
      theirs.push_back(device().time(by_hand));
    }
    std::ranges::sort(ours);
    std::ranges::sort(theirs);
    fmt::print("{:<22}{:>9} elements  formula {:9.1f} us  by hand {:9.1f} us  ratio {:.2f}\n", name, elements,
               ours[rounds / 2] * 1e6, theirs[rounds / 2] * 1e6, ours[rounds / 2] / theirs[rounds / 2]);
  }

 private:
  Device& device() { return *engine_.targets()[0].device; }

  Engine engine_;
  std::vector<std::unique_ptr<Buffer>> buffers_;
};

FOR_EACH_INSTRUCTION_SET void adam(Index size, const float* g, float* m, float* v, float* w) {
#pragma omp simd
  for (Index i = 0; i < size; ++i) {
    m[i] = m[i] * 0.9F + g[i] * 0.1F;
    v[i] = v[i] * 0.999F + g[i] * g[i] * 0.001F;
    w[i] -= m[i] * 0.001F / (std::sqrt(v[i]) + 1e-8F);
  }
}

void time_adam(const Registry& registry, Index size) {
  Contest contest(registry);
  const auto [g, own_g] = contest.tensor({size});
  const auto [m, own_m] = contest.tensor({size});
  const auto [v, own_v] = contest.tensor({size});
  const auto [w, own_w] = contest.tensor({size});
  const Expr next_m = m * 0.9 + g * 0.1;
  const Expr next_v = v * 0.999 + g * g * 0.001;
  const auto next =
      evaluate(contest.graph, {{next_m}, {next_v}, {w - next_m * 0.001 / (sqrt(next_v) + 1e-8)}});
  contest.graph.assign(m, next[0]);
  contest.graph.assign(v, next[1]);
  contest.graph.assign(w, next[2]);
  contest.report("Adam", size, std::bind_front(adam, size, own_g, own_m, own_v, own_w));
}

FOR_EACH_INSTRUCTION_SET void batch_norm_backward(Index rows, const float* x, const float* mean, float* g) {
  const float share = 1 / static_cast<float>(rows);
  std::array<float, channels> sum{};
  std::array<float, channels> moment{};
  for (Index start = 0; start < rows * channels; start += channels) {
#pragma omp simd
    for (Index c = 0; c < channels; ++c) {
      sum[c] += g[start + c];
      moment[c] += g[start + c] * (x[start + c] - mean[c]);
    }
  }
  for (Index c = 0; c < channels; ++c) {
    moment[c] *= -share;
    sum[c] = -sum[c] * share - moment[c] * mean[c];
  }
  for (Index start = 0; start < rows * channels; start += channels) {
#pragma omp simd
    for (Index c = 0; c < channels; ++c)
      g[start + c] = g[start + c] * mean[c] + (x[start + c] * moment[c] + sum[c]);
  }
}

/// The mean also stands in for the scale, which costs the same.
void time_batch_norm_backward(const Registry& registry, Index size) {
  const Index rows = size / channels;
  const double share = 1 / static_cast<double>(rows);
  Contest contest(registry);
  const auto [x, own_x] = contest.tensor({rows, channels});
  const auto [mean, own_mean] = contest.tensor({1, channels});
  const auto [g, own_g] = contest.tensor({rows, channels});
  const auto sums = evaluate(contest.graph, {{g, Reducer::sum}, {g * (x - mean), Reducer::sum}}, {0});
  const Expr slope = sums[1] * -share;
  const auto factors = evaluate(contest.graph, {{slope}, {sums[0] * -share - slope * mean}});
  contest.graph.assign(g, map(contest.graph, g * mean + (x * factors[0] + factors[1])));
  contest.report("batch norm backward", size,
                 std::bind_front(batch_norm_backward, rows, own_x, own_mean, own_g));
}

}  // namespace
}  // namespace lamina

int main() {
  lamina::Registry registry;
  lamina::load_plugins(registry, {});
  for (const lamina::Index size : {1 << 15, 1 << 18, 1 << 22}) {
    lamina::time_adam(registry, size);
    lamina::time_batch_norm_backward(registry, size);
  }
}
