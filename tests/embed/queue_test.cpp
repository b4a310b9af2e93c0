#include <semaphore>
#include <thread>

#include <lamina/prediction_queue.hpp>

#include "embed/models.hpp"

namespace lamina::test {
namespace {

using Numbers = std::vector<Index>;

/// Lets a test hold the model in the middle of a run.
struct Gate {
  std::counting_semaphore<> reached{0};
  std::counting_semaphore<> opened{0};
};

class GatedDevice final : public HostDevice {
 public:
  explicit GatedDevice(Gate& gate) : gate_(gate) {}

  [[nodiscard]] std::string description() const override { return "gated"; }

  /// A run ends with one download, of the only output.
  void download(const BufferView& source, std::span<std::byte> target) override {
    gate_.reached.release();
    gate_.opened.acquire();
    HostDevice::download(source, target);
  }

 private:
  Gate& gate_;
};

struct Queues : Models {
  /// The reference's kernels, on a device that waits at the gate.
  Model gated_model() {
    const auto add_backend = [this](Registry& registry) {
      registry.backends.add(
          "gated", {.list = [] { return std::vector<std::string>(1); },
                    .open = [this](const DeviceOptions&) { return std::make_unique<GatedDevice>(gate); }});
      for (const KernelFactory& factory : plugin_registry().kernels) {
        if (factory.backend == "reference") registry.kernels.push_back({"gated", factory.op, factory.make});
      }
    };
    return Model(classifier(), {.backends = {"gated"}, .register_with = add_backend});
  }

  Numbers drain(PredictionQueue& queue) {
    gate.opened.release(1000);
    queue.close();
    Numbers numbers;
    while (const auto finished = queue.collect()) numbers.push_back(finished->number);
    return numbers;
  }

  Gate gate;
  Image frame = noise(16, 16);
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(prediction_queue, Queues)

BOOST_AUTO_TEST_CASE(answers_come_in_order_from_a_buffer_that_is_reused) {
  const std::filesystem::path file = classifier();
  constexpr std::uint32_t frames = 200;
  PredictionQueue queue{Model(file)};
  const std::jthread camera([&] {
    for (std::uint32_t seed = 0; seed < frames; ++seed) {
      std::ranges::copy(noise(16, 16, seed).pixels, frame.pixels.begin());
      queue.submit(Pixels{frame.pixels.data(), 16, 16});
    }
    queue.close();
  });
  Model direct(file);
  std::uint32_t collected = 0;
  for (; auto finished = queue.collect(); ++collected) {
    BOOST_TEST(finished->number == collected);
    BOOST_TEST((finished->answer.get().outputs == direct.predict(noise(16, 16, collected)).outputs));
  }
  BOOST_TEST(collected == frames);
}

BOOST_AUTO_TEST_CASE(a_bad_input_fails_alone_and_in_its_place) {
  PredictionQueue queue{Model(classifier())};
  for (const Input& input : {Input(frame), Input("absent.png"), Input(frame)}) queue.submit(input);
  const auto next = [&] { return queue.collect().value_or(PredictionQueue::Finished{}).answer.get(); };
  BOOST_TEST(next().classes().size() == 4U);
  BOOST_CHECK_EXCEPTION(next(), Error, blames(Fault::data, "absent.png"));
  BOOST_TEST(next().classes().size() == 4U);
}

BOOST_AUTO_TEST_CASE(only_collecting_makes_room) {
  PredictionQueue queue(gated_model(), 2);
  BOOST_TEST((queue.try_submit(frame) == 0));
  BOOST_TEST((queue.try_submit(frame) == 1));
  gate.reached.acquire();
  BOOST_TEST(!queue.try_collect());
  gate.opened.release();
  gate.reached.acquire();
  BOOST_TEST(!queue.try_submit(frame));

  auto waiting = std::async(std::launch::async, [&] { return queue.submit(frame); });
  BOOST_TEST((waiting.wait_for(std::chrono::milliseconds(50)) == std::future_status::timeout));
  BOOST_TEST(queue.try_collect().has_value());
  BOOST_TEST((waiting.get() == 2));
  BOOST_TEST((drain(queue) == Numbers{1, 2}));
}

BOOST_AUTO_TEST_CASE(the_latest_frame_displaces_those_that_wait) {
  PredictionQueue queue(gated_model(), 3);
  queue.submit(frame);
  gate.reached.acquire();
  for (Index number = 1; number <= 50; ++number) BOOST_TEST((queue.submit_latest(frame) == number));
  const Numbers numbers = drain(queue);
  BOOST_TEST_REQUIRE(numbers.size() == 3U);
  BOOST_TEST(numbers.front() == 0);
  BOOST_TEST(numbers.back() == 50);
}

BOOST_AUTO_TEST_CASE(the_latest_frame_displaces_an_answer_if_none_waits) {
  PredictionQueue queue(gated_model(), 2);
  queue.submit(frame);
  queue.submit(frame);
  gate.opened.release();
  gate.reached.acquire();
  gate.reached.acquire();
  queue.submit_latest(frame);
  BOOST_TEST((drain(queue) == Numbers{1, 2}));
}

BOOST_AUTO_TEST_CASE(closing_wakes_those_who_wait) {
  PredictionQueue full(Model(classifier()), 1);
  full.submit(frame);
  auto submitter = std::async(std::launch::async, [&] { return full.submit(frame); });
  full.close();
  BOOST_TEST(!submitter.get());

  PredictionQueue empty{Model(path() / "classifier/best.safetensors")};
  auto collector = std::async(std::launch::async, [&] { return empty.collect(); });
  empty.close();
  BOOST_TEST(!collector.get());
}

BOOST_AUTO_TEST_CASE(a_queue_needs_room) {
  BOOST_CHECK_EXCEPTION(PredictionQueue(Model(classifier()), 0), Error, blames(Fault::usage, "capacity"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
