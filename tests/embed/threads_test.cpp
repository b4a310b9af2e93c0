// Separate models on separate threads, from before any driver has started.

#include <latch>

#include <lamina/prediction_queue.hpp>

#include "embed/models.hpp"

namespace lamina::test {
namespace {

namespace fs = std::filesystem;

constexpr std::uint32_t inputs = 30;

/// Batches of three sizes, so that each model compiles again while the others run.
HostTensor input(std::uint32_t number) { return random_tensor({1 + number % 3, 3, 16, 16}, number); }

/// Makes a model on this thread, runs it here and then on a queue's threads, and does it all again.
std::vector<HostTensor> outputs_on(const fs::path& file, const std::string& backend) {
  std::vector<HostTensor> outputs(inputs);
  for (std::uint32_t first = 0; first < inputs; first += inputs / 2) {
    Model model(file, {.backends = {backend}, .threads = 2});
    std::uint32_t number = first;
    for (; number < first + inputs / 4; ++number)
      outputs[number] = model.predict(input(number)).outputs.at(0);
    PredictionQueue queue(std::move(model), inputs);
    for (std::uint32_t next = number; next < first + inputs / 2; ++next) queue.submit(input(next));
    queue.close();
    while (auto finished = queue.collect()) outputs[number++] = finished->answer.get().outputs.at(0);
  }
  return outputs;
}

void check_together(const std::vector<std::string>& backends) {
  Models folder;
  const fs::path file = folder.classifier();
  // All of them then race to fill it.
  const Variable cache("LAMINA_CACHE", (folder / "cache").string());
  std::latch start(std::ssize(backends));
  std::vector<std::future<std::vector<HostTensor>>> threads;
  threads.reserve(backends.size());
  for (const std::string& backend : backends) {
    threads.push_back(std::async(std::launch::async, [&] {
      start.arrive_and_wait();
      return outputs_on(file, backend);
    }));
  }
  const std::vector<HostTensor> expected = outputs_on(file, "reference");
  for (auto& thread : threads) {
    const std::vector<HostTensor> outputs = thread.get();
    for (std::size_t i = 0; i < inputs; ++i) BOOST_TEST(relative_error(outputs[i], expected[i]) < 2e-5);
  }
}

/// Asks the program, so that no driver starts in this process.
auto program_has(const std::vector<std::string>& backends) {
  return boost::unit_test::precondition([=](boost::unit_test::test_unit_id) {
    const std::string devices = Workspace().succeed("plugins");
    return std::ranges::all_of(
        backends, [&](const std::string& name) { return devices.find(name + ":0") != std::string::npos; });
  });
}

}  // namespace

BOOST_AUTO_TEST_CASE(on_cpu) { check_together({"cpu", "cpu", "cpu", "cpu"}); }

BOOST_AUTO_TEST_CASE(on_opencl, *program_has({"opencl"})) { check_together({"opencl", "opencl", "opencl"}); }

BOOST_AUTO_TEST_CASE(on_gles, *program_has({"gles"})) { check_together({"gles", "gles", "gles"}); }

BOOST_AUTO_TEST_CASE(on_all_at_once, *program_has({"opencl", "gles"})) {
  check_together({"cpu", "opencl", "gles"});
}

}  // namespace lamina::test
