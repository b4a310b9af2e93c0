#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "distributed/cluster.hpp"
#include "support/support.hpp"

namespace lamina::test {
namespace {

struct SameAnswer : Cluster {
  /// The optimizer's state, the running statistics and the record of the loss are compared too.
  void expect_same(const std::string& arguments, std::initializer_list<int> rank_counts,
                   double within = 1e-4) {
    const NamedTensors alone = trained(1, arguments);
    for (const std::string strategy : {"allreduce", "sharded"}) {
      for (const int ranks : rank_counts) {
        const double apart =
            distance(alone, trained(ranks, fmt::format("{} distributed.strategy={}", arguments, strategy)));
        BOOST_TEST_MESSAGE(fmt::format("{}, {} on {} ranks: {:.1e}", arguments, strategy, ranks, apart));
        BOOST_TEST(apart < within, arguments << ", " << strategy << " on " << ranks << " ranks: " << apart);
      }
    }
  }

  void expect_same_scores(const std::string& arguments) {
    const nlohmann::json alone = result_of(1, "eval --per-class " + arguments).flatten();
    const nlohmann::json shared = result_of(4, "eval --per-class " + arguments).flatten();
    BOOST_TEST(shared.size() == alone.size());
    for (const auto& [key, value] : alone.items()) {
      const bool same = value.is_number_float()
                            ? std::abs(value.get<double>() - shared.at(key).get<double>()) < 1e-4
                            : value == shared.at(key);
      BOOST_TEST(same, key << ": " << value << " and " << shared.at(key));
    }
  }

  [[nodiscard]] std::string report_from(const std::string& heading) const {
    const std::string page = read(last_folder() + "/report.html");
    const std::size_t first = page.find("<h2>" + heading);
    return page.substr(first, page.find("<details>") - first);
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(same_answer, SameAnswer)

BOOST_AUTO_TEST_CASE(ten_steps_of_the_smooth_network) {
  expect_same("smooth.yaml", {1, 2, 3, 4});
  // The comparison can tell: statistics of each rank's own samples are another algorithm.
  BOOST_TEST(distance(trained(1, "smooth.yaml"), trained(2, "smooth.yaml distributed.statistics=per_rank")) >
             1e-2);
}

BOOST_AUTO_TEST_CASE(on_opencl) { expect_same("small.yaml --backend opencl", {3}); }

BOOST_AUTO_TEST_CASE(with_fewer_samples_in_a_batch_than_ranks) {
  expect_same("small.yaml train.batch=2 train.steps=8", {3});
}

BOOST_AUTO_TEST_CASE(with_augmentation_mixup_and_class_weights) {
  expect_same(
      "small.yaml train.batch=11 'data.augment={flip: horizontal, mixup: 0.8}' 'train.loss={type: "
      "cross_entropy, class_weights: [1, 5, 0.2]}'",
      {4});
  expect_same("small.yaml 'train.loss={type: cross_entropy, class_weights: [1, 5, 0.2]}'", {3});
}

BOOST_AUTO_TEST_CASE(with_accumulation_clipping_and_an_average) {
  expect_same(
      "small.yaml train.accumulate=3 train.clip_norm=0.5 train.ema=0.8 train.epochs=3 "
      "'train.optimizer={type: adamw, lr: 0.01, eps: 1e-3}'",
      {3});
}

BOOST_AUTO_TEST_CASE(with_frozen_layers) { expect_same("small.yaml 'train.freeze=[first, bn]'", {3}); }

BOOST_AUTO_TEST_CASE(with_a_plugins_layer_that_mixes_samples) {
  expect_same("small.yaml --plugin '" LAMINA_PARTS_PLUGIN "' model.layers.4=centre", {3});
}

BOOST_AUTO_TEST_CASE(bf16_on_the_wire_halves_the_bytes_and_changes_little) {
  const NamedTensors alone = trained(1, "small.yaml");
  for (const std::string strategy : {"allreduce", "sharded"}) {
    const double apart =
        distance(alone, trained(3, "small.yaml distributed.wire=bf16 distributed.strategy=" + strategy));
    BOOST_TEST((apart > 1e-5 && apart < 1e-2), strategy << ": " << apart);
  }
  const std::string bench = "bench smooth.yaml --train --steps 2 --warmup 0 distributed.statistics=per_rank ";
  // Each of two ranks sends every gradient once, and a few bytes of news.
  const double parameters = result_of(1, "inspect smooth.yaml")["parameters"];
  BOOST_TEST(std::abs(result_of(2, bench)["bytes_sent"].get<double>() - 4 * parameters) < 64);
  BOOST_TEST(std::abs(result_of(2, bench + "distributed.wire=bf16")["bytes_sent"].get<double>() -
                      2 * parameters) < 64);
}

BOOST_AUTO_TEST_CASE(a_wide_dense_layer_sends_activations_in_place_of_its_gradient) {
  const std::string bench =
      "bench smooth.yaml --train --steps 2 --warmup 0 distributed.strategy=sharded "
      "distributed.statistics=per_rank ";
  const double parameters = result_of(1, "inspect smooth.yaml")["parameters"];
  const auto floats_sent = [&](int batch) {
    return result_of(2, bench + fmt::format("--batch {}", batch))["bytes_sent"].get<double>() / 4;
  };
  // Half of each gradient and half of each weight; but of the hidden layer, half of 16 inputs and all their
  // errors.
  BOOST_TEST(std::abs(floats_sent(32) - (parameters - 3136 * 128 / 2.0 + 16 * (3136 / 2.0 + 128))) < 16);
  BOOST_TEST(std::abs(floats_sent(256) - parameters) < 16);
}

BOOST_AUTO_TEST_CASE(validation_counts_each_sample_once) {
  trained(1, "small.yaml");
  const std::string alone = report_from("Classes");
  expect_same_scores("run1/best.safetensors");
  expect_same_scores("run1/best.safetensors data.val.samples=3 data.val.type=synthetic");
  trained(3, "small.yaml");
  BOOST_TEST(report_from("Classes") == alone);
  BOOST_TEST(report_from("3 ranks, allreduce").find("exposed") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(for_the_other_tasks) {
  const std::string common = R"(backends: [cpu]
data:
  train: {type: synthetic, samples: 22}
  val: {type: synthetic, samples: 14, seed: 1}
train: {epochs: 3, batch: 7, optimizer: {type: sgd, lr: 0.002}}
)";
  const std::string layers =
      "model:\n  input: [3, 16, 16]\n  layers:\n  - {type: conv, channels: 6, kernel: 3, padding: same}\n  - "
      "silu\n";
  write("regress.yaml", common + "task: regress\n" + layers + "  - flatten\n  - {type: dense, units: 3}\n");
  write("restore.yaml",
        common + "task: restore\n" + layers +
            "  - {type: conv, channels: 12, kernel: 1}\n  - {type: pixel_shuffle, scale: 2}\n");
  write("detect.yaml", common + "task: {type: detect, anchors: [[5, 5], [9, 9]]}\n" + layers +
                           "  - {type: conv, channels: 14, kernel: 4, stride: 4}\n");
  for (const std::string config : {"regress.yaml", "restore.yaml train.loss=mse", "detect.yaml"}) {
    expect_same(config, {3});
    expect_same_scores(last_folder() + "/best.safetensors");
  }
}

BOOST_AUTO_TEST_CASE(one_rank_prints_and_the_trace_shows_what_is_sent) {
  const Outcome outcome = launch(3, "train small.yaml train.epochs=1 --trace trace.json");
  BOOST_TEST(outcome.status == 0);
  for (const std::string phrase :
       {"backend cpu", "3 ranks, allreduce", "epoch 1/1: loss", "exposed", "Trained for"}) {
    const std::string text = outcome.out + outcome.err;
    BOOST_TEST((text.find(phrase) != std::string::npos && text.find(phrase) == text.rfind(phrase)),
               phrase << " in " << text);
  }
  BOOST_TEST(std::distance(std::filesystem::directory_iterator(path() / "runs"), {}) == 1);

  std::map<std::string, double> starts;
  int flights = 0;
  const nlohmann::json trace = nlohmann::json::parse(read("trace.json"));
  for (const nlohmann::json& event : trace["traceEvents"]) {
    starts.try_emplace(event["name"], event["ts"]);
    flights += event["cat"] == "communication" ? 1 : 0;
  }
  BOOST_TEST(flights > 0);
  // The last layers' gradients are on their way while the first layer's are worked out.
  const auto start_of = [&](const std::string& layer, const std::string& op) {
    return std::ranges::find_if(starts,
                                [&](const auto& event) {
                                  return event.first.starts_with(layer + " ") &&
                                         event.first.find(op) != std::string::npos;
                                })
        ->second;
  };
  BOOST_TEST(starts.at("head..hidden collective_start") < start_of("first", "conv_weight_grad"));
  BOOST_TEST(starts.at("head..hidden collective_wait") > start_of("first", "conv_weight_grad"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
