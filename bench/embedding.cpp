// Times the embedding API against the step that `lamina bench` times, taking turns so that both see the same
// machine. Usage: bench_embedding MODEL [BACKEND]

#include <algorithm>
#include <thread>

#include <fmt/core.h>

#include <lamina/prediction_queue.hpp>

#include "runtime/backends.hpp"
#include "runtime/plugins.hpp"
#include "train/benchmark.hpp"
#include "train/builtins.hpp"

namespace lamina {
namespace {

constexpr int rounds = 15;
constexpr double seconds_a_turn = 0.1;
constexpr Size camera{640, 480};

struct Contender {
  std::string name;
  std::function<void()> step;
  std::vector<double> milliseconds;
};

void take_turn(Contender& contender) {
  contender.step();
  double steps = 0;
  const Stopwatch watch;
  for (; watch.seconds() < seconds_a_turn; ++steps) contender.step();
  contender.milliseconds.push_back(1000 * watch.seconds() / steps);
}

void compare(const std::string& file, const std::string& backend) {
  Registry registry = builtin_registry();
  load_plugins(registry);
  const Recipe recipe = read_recipe(open_model(file, {}, registry), registry);
  Runner runner(recipe, registry, open_backends(registry, {backend}));
  Batch batch = random_batch(recipe, registry, choose_workload(recipe, false, {}));

  Model model(file, {.backends = {backend}});
  const std::vector<std::uint8_t> bytes(camera.width * camera.height * 3, 100);
  const Pixels frame{bytes.data(), camera.width, camera.height, PixelFormat::bgr};
  std::vector<Contender> contenders = {
      {"the step of `lamina bench`", [&] { std::ignore = runner.predict(batch); }},
      {"predict, a tensor", [&] { std::ignore = model.predict(batch.inputs[0]); }},
      {"predict, a 640x480 BGR frame", [&] { std::ignore = model.predict(frame); }}};
  for (int round = 0; round < rounds; ++round) std::ranges::for_each(contenders, take_turn);

  PredictionQueue queue(std::move(model));
  const auto stream = [&](const Input& input) {
    while (queue.try_submit(input)) {
    }
    if (auto finished = queue.collect()) finished->answer.get();
  };
  const Input tensor = batch.inputs[0];
  for (Contender queued : {Contender{"a full queue of tensors", [&] { stream(tensor); }},
                           Contender{"a full queue of frames", [&] { stream(frame); }}}) {
    for (int round = 0; round < rounds; ++round) take_turn(queued);
    contenders.push_back(std::move(queued));
  }
  for (const Contender& contender : contenders)
    fmt::print("{:<32}{:9.3f} ms\n", contender.name, quantile(contender.milliseconds, 0.5));
}

}  // namespace
}  // namespace lamina

int main(int argc, char** argv) try {
  if (argc < 2) throw std::invalid_argument("usage: bench_embedding MODEL [BACKEND]");
  lamina::compare(argv[1], argc > 2 ? argv[2] : "cpu");
} catch (const std::exception& error) {
  std::fputs((std::string(error.what()) + "\n").c_str(), stderr);
  return 1;
}
