// What `lamina predict` does, through the public headers alone, for bench/commands.py to time.
// Usage: bench_api BACKEND THREADS MODEL [INPUT...]

#include <cstdio>
#include <span>
#include <stdexcept>
#include <string>

#include <lamina/prediction_queue.hpp>

namespace {

void predict_all(lamina::Model model, std::span<char*> inputs) {
  lamina::PredictionQueue queue(std::move(model));
  for (const char* input : inputs) {
    while (!queue.try_submit(input)) {
      if (auto finished = queue.collect()) finished->answer.get();
    }
  }
  queue.close();
  while (auto finished = queue.collect()) finished->answer.get();
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 4) throw std::invalid_argument("usage: bench_api BACKEND THREADS MODEL [INPUT...]");
  predict_all(lamina::Model(argv[3], {.backends = {argv[1]}, .threads = std::stoi(argv[2])}),
              {argv + 4, argv + argc});
} catch (const std::exception& error) {
  std::fputs((std::string(error.what()) + "\n").c_str(), stderr);
  return 1;
}
