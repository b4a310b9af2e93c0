// Training on a device with a memory of its own: running out of it, and fetching inputs ahead.

#include <thread>
#include <utility>

#include "data/loader.hpp"
#include "formats/yaml.hpp"
#include "support/mock_gpu.hpp"
#include "support/support.hpp"
#include "train/benchmark.hpp"
#include "train/builtins.hpp"
#include "train/data_files.hpp"
#include "train/trainer.hpp"

namespace lamina::test {
namespace {

constexpr Index samples = 40;
constexpr Index sample_bytes = 64 * sizeof(float);

/// A small network and its data, on a mock GPU.
class Setup {
 public:
  Setup(Index batch, const MockGpu::Options& options) : Setup(mock_gpu(options), batch) {}

  Setup(std::vector<Target> targets, Index batch)
      : recipe(read_recipe({parse_yaml(config(batch), {})}, registry)),
        device(&mock_of(targets)),
        runner(recipe, registry, std::move(targets)) {}

  void train() {
    RunFolder run(folder / "run");
    std::ignore = train_model(runner, run);
  }

  /// The message with which training fails, having written nothing.
  std::string failure() {
    try {
      train();
    } catch (const OutOfMemory& error) {
      BOOST_TEST(!std::filesystem::exists(folder / "run"));
      return error.what();
    }
    return "it trained";
  }

  TempFolder folder;
  Registry registry = builtin_registry();
  Recipe recipe;
  MockGpu* device;
  Runner runner;

 private:
  std::string config(Index batch) {
    const auto file = [&](const char* name, const Shape& shape) {
      return folder.write(name, idx_bytes(random_tensor(shape, 1))).string();
    };
    std::string data = "{type: idx, images: '";
    data += file("images", {samples, 8, 8}) + "', labels: '" + file("labels", {samples}) + "'}";
    std::string text =
        "{task: regress, model: {input: [1, 8, 8], layers: [{type: conv, channels: 4, kernel: 3}, relu, "
        "flatten, "
        "{type: dense, units: 1}]}, train: {batch: ";
    return text.append(std::to_string(batch))
        .append("}, data: {train: ")
        .append(data)
        .append(", val: ")
        .append(data)
        .append("}}");
  }
};

Index advised_size(const std::string& message) {
  BOOST_TEST_REQUIRE(message.find("; set train.batch=") != std::string::npos, message);
  return std::stoll(message.substr(message.rfind('=') + 1));
}

/// Follows the inputs that a device is told to expect.
struct Prefetches {
  explicit Prefetches(MockGpu& device) {
    device.on_call = [this](std::string_view call, std::span<const std::byte> bytes) {
      if (call == "prefetch") {
        BOOST_TEST(previous_call != "download", "the step had already been waited for");
        announced[bytes.data()].assign(bytes.begin(), bytes.end());
      } else if (call == "upload" && announced.contains(bytes.data())) {
        BOOST_TEST(std::ranges::equal(announced.extract(bytes.data()).mapped(), bytes));
        ++honoured;
      }
      previous_call = call;
    };
  }

  std::map<const std::byte*, std::vector<std::byte>> announced;
  std::string_view previous_call;
  int honoured = 0;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(devices)

BOOST_AUTO_TEST_CASE(the_advised_batch_is_the_largest_that_trains) {
  const std::vector<std::pair<MockGpu::Options, const char*>> shortages = {
      {{.limits = {.total_bytes = 30000}, .room = 30000}, "bytes are needed on mock, which has 30000"},
      {{.room = 30000}, "bytes are needed on mock (the mock is full)"},
      {{.limits = {.total_bytes = 1 << 20}, .room = 30000}, "(the mock is full)"},
      {{.limits = {.buffer_bytes = 8000}}, "a buffer on mock holds at most 8000"}};
  for (const auto& [options, words] : shortages) {
    const std::string message = Setup(samples, options).failure();
    BOOST_TEST(message.find(words) != std::string::npos, message);
    const Index size = advised_size(message);
    BOOST_CHECK_NO_THROW(Setup(size, options).train());
    BOOST_TEST(advised_size(Setup(size + 1, options).failure()) == size);
  }
}

BOOST_AUTO_TEST_CASE(a_model_may_be_too_large_for_any_batch) {
  BOOST_TEST(Setup(8, {.room = 1000}).failure().ends_with("Not even a batch of 1 fits."));
}

BOOST_AUTO_TEST_CASE(a_kernel_that_declines_large_tensors_leads_to_advice_too) {
  const auto declining_above = [](Index bytes, MemoryLimits limits) {
    std::vector<Target> targets = mock_gpu({.limits = limits});
    for (KernelFactory& factory : targets[0].factories) {
      factory.make = [bytes, make = factory.make](const Node& node, Device& device) {
        return storage_bytes(node.outputs[0]) > bytes ? decline("too long") : make(node, device);
      };
    }
    return Setup(std::move(targets), samples).failure();
  };
  constexpr Index activation_bytes = sizeof(float) * 4 * 6 * 6;
  BOOST_TEST(advised_size(declining_above(9 * activation_bytes, {})) == 9);
  const std::string over_a_buffer =
      declining_above(9 * activation_bytes, {.buffer_bytes = 9 * activation_bytes});
  BOOST_TEST(over_a_buffer.starts_with("out of memory: layer"), over_a_buffer);
  BOOST_TEST(advised_size(over_a_buffer) == 9);
  BOOST_CHECK_EXCEPTION(declining_above(0, {}), Error, [](const Error& error) {
    return std::string_view(error.what()).ends_with("too long");
  });
}

BOOST_AUTO_TEST_CASE(where_only_launches_fail_the_advice_comes_from_launching) {
  Setup setup(samples, {});
  Index largest_upload = 0;
  setup.device->on_call = [&](std::string_view call, std::span<const std::byte> bytes) {
    if (call == "upload") largest_upload = std::max(largest_upload, std::ssize(bytes));
    if (call == "launch" && std::exchange(largest_upload, 0) > 7 * sample_bytes)
      throw OutOfMemory("too late");
  };
  BOOST_TEST(advised_size(setup.failure()) == 7);
}

BOOST_AUTO_TEST_CASE(a_prefetched_batch_is_uploaded_from_where_it_was) {
  Setup setup(6, {});
  Prefetches prefetches(*setup.device);
  const Dataset dataset = open_validation_set(setup.recipe, setup.registry);
  Loader loader(dataset, setup.recipe.data, {6});
  Index steps = 0;
  for (Batch batch; loader.next(batch); ++steps) {
    while (steps < samples / 6 && loader.upcoming() == nullptr) std::this_thread::yield();
    setup.runner.train(batch, {steps, 0.1}, [&] { return loader.upcoming(); });
  }
  BOOST_TEST(prefetches.honoured == 2 * (steps - 1));
  BOOST_TEST(prefetches.announced.empty());
}

BOOST_AUTO_TEST_CASE(training_announces_no_batch_that_it_will_not_run) {
  Setup setup(6, {});
  setup.recipe.train.steps = 10;
  Prefetches prefetches(*setup.device);
  setup.train();
  BOOST_TEST(prefetches.announced.empty());
}

BOOST_AUTO_TEST_CASE(a_timed_training_step_prefetches_too) {
  Setup setup(6, {});
  Prefetches prefetches(*setup.device);
  std::ignore = benchmark(setup.runner, choose_workload(setup.recipe, true, {}), {.warmup = 0, .steps = 3});
  BOOST_TEST(prefetches.honoured == 2 * 3);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
