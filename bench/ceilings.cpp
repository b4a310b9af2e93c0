// Measures the most that this machine's arithmetic and memory give, and prints it as JSON. It is compiled for
// the processor that builds it. Usage: bench_ceilings THREADS

#include <algorithm>
#include <array>
#include <barrier>
#include <cstdlib>
#include <functional>
#include <thread>
#include <vector>

#include <fmt/format.h>

#ifdef __AVX512BF16__
#include <immintrin.h>
#endif

#include <lamina/device.hpp>

#include "train/stopwatch.hpp"

namespace lamina {
namespace {

#if defined(__AVX512F__)
constexpr Index lanes = 16;
#elif defined(__AVX__)
constexpr Index lanes = 8;
#else
constexpr Index lanes = 4;
#endif
using Vector = float __attribute__((vector_size(lanes * sizeof(float))));

/// Keeps the compiler from working a value out, or from leaving it uncomputed.
void hide(Vector& value) { asm volatile("" : "+m"(value)); }

/// The shortest of some trials, in each of which all threads do the work at once.
double least_seconds(int threads, const std::function<void(int thread)>& work) {
  constexpr int trials = 7;
  std::vector<double> times;
  const Stopwatch clock;
  std::barrier meeting(threads, [&]() noexcept { times.push_back(clock.seconds()); });
  std::vector<std::jthread> team(threads);
  for (int thread = 0; thread < threads; ++thread) {
    team[thread] = std::jthread([&, thread] {
      meeting.arrive_and_wait();
      for (int trial = 0; trial < trials; ++trial) {
        work(thread);
        meeting.arrive_and_wait();
      }
    });
  }
  team.clear();
  double least = times.back();
  for (int trial = 0; trial < trials; ++trial) least = std::min(least, times[trial + 1] - times[trial]);
  return least;
}

/// `add_products(sum, factor)` adds so many products to each lane.
template <class AddProducts>
double gflops(int threads, Index products, AddProducts add_products) {
  // Enough sums to cover the latency of two pipes, and few enough for sixteen registers.
  constexpr Index chains = 12;
  constexpr Index rounds = 4'000'000;
  const double seconds = least_seconds(threads, [&](int /*thread*/) {
    Vector seed{};
    std::array<Vector, chains> sums{};
    for (Vector& sum : sums) {
      hide(seed);
      sum = seed;
    }
    const Vector factor = seed;
    for (Index round = 0; round < rounds; ++round) {
      for (Vector& sum : sums) sum = add_products(sum, factor);
    }
    for (const Vector& sum : sums) seed += sum;
    hide(seed);
  });
  return 2e-9 * static_cast<double>(threads * products * lanes * chains * rounds) / seconds;
}

class Memory final : public HostDevice {
 public:
  [[nodiscard]] std::string description() const override { return "the host's memory, as plans get it"; }
};

/// Kernels mostly read. Each thread goes through a part of its own, as several streams.
double gigabytes_a_second(int threads, Index bytes) {
  constexpr Index streams = 4;
  const Index length = bytes / threads / streams / Index{sizeof(Vector)};
  const Index passes = ceil_div(Index{1} << 29, bytes);
  const std::unique_ptr<Buffer> buffer = Memory().allocate(bytes);
  std::fill_n(buffer->host_address(), bytes, std::byte{});
  const double seconds = least_seconds(threads, [&](int thread) {
    const auto* part = reinterpret_cast<const Vector*>(buffer->host_address()) + thread * streams * length;
    std::array<Vector, streams> sums{};
    for (Index pass = 0; pass < passes; ++pass) {
      for (Index i = 0; i < length; ++i) {
        for (Index stream = 0; stream < streams; ++stream) sums[stream] += part[stream * length + i];
      }
    }
    Vector total{};
    for (const Vector& sum : sums) total += sum;
    hide(total);
  });
  return 1e-9 * static_cast<double>(passes * bytes) / seconds;
}

void print_ceilings(int threads) {
  fmt::print(R"({{"gflops": {{"fp32": {})",
             gflops(threads, 1, [](Vector sum, Vector factor) { return sum * factor + factor; }));
#ifdef __AVX512BF16__
  fmt::print(R"(, "bf16": {})", gflops(threads, 2, [](Vector sum, Vector factor) -> Vector {
               const auto pairs = reinterpret_cast<__m512bh>(factor);
               return _mm512_dpbf16_ps(sum, pairs, pairs);
             }));
#endif
  std::vector<std::string> rates;
  for (const Index mebibytes : {1, 4, 16, 64, 512})
    rates.push_back(fmt::format("[{}, {}]", mebibytes << 20, gigabytes_a_second(threads, mebibytes << 20)));
  fmt::print("}}, \"rates\": [{}]}}\n", fmt::join(rates, ", "));
}

}  // namespace
}  // namespace lamina

int main(int argc, char** argv) try {
  if (argc != 2 || std::stoi(argv[1]) < 1) throw std::invalid_argument("usage: bench_ceilings THREADS");
  lamina::print_ceilings(std::stoi(argv[1]));
} catch (const std::exception& error) {
  std::fputs((std::string(error.what()) + "\n").c_str(), stderr);
  return 1;
}
