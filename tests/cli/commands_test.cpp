#include <cmath>
#include <sstream>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "cli/workspace.hpp"
#include "data/convert.hpp"
#include "formats/npy.hpp"
#include "formats/safetensors.hpp"
#include "support/support.hpp"

namespace lamina::test {
namespace {

using Json = nlohmann::json;

std::vector<std::string> split(const std::string& text, char separator) {
  std::istringstream stream(text);
  std::vector<std::string> parts;
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

struct JsonWorkspace : Workspace {
  Json json(const std::string& arguments) { return Json::parse(succeed(arguments + " --json")); }
  double number(const std::string& arguments, const std::string& field) { return json(arguments).at(field); }

  /// The cells of a run's rows of one kind.
  [[nodiscard]] std::vector<std::vector<std::string>> rows(const std::string& run,
                                                           const std::string& kind) const {
    std::vector<std::vector<std::string>> found;
    for (const std::string& line : split(read(run + "/metrics.csv"), '\n')) {
      if (line.starts_with(kind)) found.push_back(split(line, ','));
    }
    return found;
  }

  void write_test_pictures() {
    const HostTensor all = pictures(test_samples);
    for (Index i = 0; i < test_samples; ++i) {
      const auto pixels = all.values<std::uint8_t>().subspan(64 * i, 64);
      write(fmt::format("photos/{:02}.png", i), png_bytes({8, 8, 1, {pixels.begin(), pixels.end()}}));
    }
    write("photos/notes.txt", "no picture");
    write("photos/.thumbnails/00.png", "hidden");
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(commands, JsonWorkspace)

BOOST_AUTO_TEST_CASE(a_loss_with_class_weights_is_the_same_at_any_batch_size) {
  succeed(
      "train net.yaml --out run train.steps=1 'train.loss={type: cross_entropy, class_weights: [1, 1, 20]}'");
  const double whole = number("eval run/last.safetensors --data data --batch 25", "loss");
  BOOST_TEST(number("eval run/last.safetensors --data data --batch 1", "loss") == whole,
             boost::test_tools::tolerance(1e-5));
}

BOOST_AUTO_TEST_CASE(training_learns_and_eval_agrees_however_it_finds_the_data) {
  const Json trained = json("train net.yaml --out run");
  BOOST_TEST(trained.at("steps") == 21);
  BOOST_TEST(trained.at("samples") == test_samples);
  BOOST_TEST(trained.at("top1") == 1.0);
  BOOST_TEST(trained.at("loss") < 0.1);

  for (const std::string arguments :
       {"net.yaml --weights run/last.safetensors", "run/last.safetensors --batch 16",
        "run/last.safetensors --batch 16 --data data", "run/last.safetensors --batch 16 --data net.yaml"}) {
    const Json scored = json("eval " + arguments);
    for (const char* field : {"samples", "loss", "top1", "top5"}) {
      BOOST_TEST(scored.at(field) == trained.at(field), arguments << ": " << field);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_model_file_is_scored_with_the_loss_that_it_was_trained_with) {
  const double loss = number("train net.yaml --out run train.loss=mse train.steps=1", "loss");
  BOOST_TEST(number("eval run/last.safetensors --batch 16", "loss") == loss);
  BOOST_TEST(number("eval run/last.safetensors --batch 16 train.loss=cross_entropy", "loss") != loss);
}

BOOST_AUTO_TEST_CASE(predictions_on_pictures_give_the_validation_loss) {
  const double loss = number("train net.yaml --out run", "loss");
  write_test_pictures();
  const auto lines = split(succeed("predict run/last.safetensors photos --json"), '\n');
  BOOST_REQUIRE_EQUAL(std::ssize(lines), test_samples);
  double total = 0;
  for (Index i = 0; i < test_samples; ++i) {
    const Json line = Json::parse(lines[i]);
    BOOST_TEST(line.at("input") == fmt::format("photos/{:02}.png", i));
    BOOST_TEST(line.at("classes")[0].at("class_id") == i % 3);
    total -= std::log(line.at("classes")[0].at("score").get<double>());
  }
  BOOST_CHECK_SMALL(total / test_samples - loss, 1e-6);

  BOOST_TEST(Json::parse(lines[1]).at("classes")[0].at("name") == "\"middle\", \x1b[31m");
  BOOST_TEST(Json::parse(lines[2]).at("classes")[0].at("name") == "bas à côté");
  const std::string text = succeed("predict run/last.safetensors photos/01.png");
  BOOST_TEST(text.starts_with("photos/01.png: \"middle\", \\x1b[31m ("), text);
}

BOOST_AUTO_TEST_CASE(the_same_seed_gives_the_same_bits) {
  succeed("train net.yaml");
  succeed("train runs/net-1/config.yaml --out again");
  succeed("train net.yaml --seed 1");
  BOOST_TEST((read("again/last.safetensors") == read("runs/net-1/last.safetensors")));
  BOOST_TEST(read("again/metrics.csv") == read("runs/net-1/metrics.csv"));
  BOOST_TEST((read("runs/net-2/last.safetensors") != read("runs/net-1/last.safetensors")));
}

BOOST_AUTO_TEST_CASE(metrics_hold_each_step_and_each_epoch) {
  succeed("train net.yaml --out run train.steps=10 train.log_every=1");
  BOOST_TEST(
      read("run/metrics.csv").starts_with("kind,epoch,step,learning_rate,train_loss,val_loss,val_top1,"));
  const auto steps = rows("run", "step");
  const auto epochs = rows("run", "epoch");
  BOOST_REQUIRE_EQUAL(steps.size(), 10U);
  BOOST_REQUIRE_EQUAL(epochs.size(), 2U);
  BOOST_TEST(steps[0][3] + " " + steps[1][3] == "0.01 0.02");
  BOOST_TEST(epochs[0][2] + " " + epochs[1][2] == "7 10");
  // The seventh batch holds the last 4 samples.
  double total = 0;
  for (int i = 0; i < 7; ++i) total += std::stod(steps[i][4]) * (i < 6 ? 16 : 4);
  BOOST_CHECK_SMALL(total / train_samples - std::stod(epochs[0][4]), 1e-12);
}

BOOST_AUTO_TEST_CASE(without_shuffling_every_epoch_has_the_same_batches) {
  const auto repeats = [&](const std::string& shuffle) {
    succeed("train net.yaml train.log_every=1 train.optimizer.lr=0 model.layers.5.rate=0 --out " + shuffle +
            " train.shuffle=" + shuffle);
    const auto steps = rows(shuffle, "step");
    return std::abs(std::stod(steps[0][4]) - std::stod(steps[7][4])) < 1e-5;
  };
  BOOST_TEST(repeats("false"));
  BOOST_TEST(!repeats("true"));
}

BOOST_AUTO_TEST_CASE(the_best_file_is_the_best_epochs) {
  // Against wrong targets, the error rises as training goes on.
  write("wrong", idx_bytes(HostTensor::zeros({test_samples})));
  const double last = number(
      "train net.yaml --out run task=regress data.classes=null model.layers.6.units=1 data.val.labels=wrong "
      "train.optimizer.lr=0.002",
      "mae");
  double least = INFINITY;
  for (const auto& epoch : rows("run", "epoch")) least = std::min(least, std::stod(epoch[6]));
  BOOST_TEST(least < last);
  BOOST_TEST(number("eval run/best.safetensors --batch 16", "mae") == least);
}

BOOST_AUTO_TEST_CASE(regression_learns_and_predicts_values) {
  BOOST_TEST(number("train net.yaml --out run task=regress data.classes=null model.layers.6.units=1 "
                    "train.optimizer.lr=0.005 train.epochs=10",
                    "mae") < 0.2);
  write_test_pictures();
  const Json values = json("predict run/last.safetensors photos/02.png").at("values");
  BOOST_REQUIRE_EQUAL(values.size(), 1U);
  BOOST_TEST(std::round(values[0].get<double>()) == 2);
}

BOOST_AUTO_TEST_CASE(eval_finds_the_tenth_that_training_held_out) {
  const Json trained = json("train net.yaml --out run data.val=null --seed 5");
  BOOST_TEST(trained.at("samples") == train_samples / 10);
  BOOST_TEST(trained.at("steps") == 18);
  BOOST_TEST(trained.at("loss") == number("eval run/last.safetensors --batch 16", "loss"));
}

BOOST_AUTO_TEST_CASE(a_bare_network_runs_tensors_with_pytorchs_weights) {
  write("scale.yaml",
        "model: {input: [1, null, null], layers: [{type: conv, name: c, channels: 1, kernel: 1}]}");
  write_safetensors(path() / "w.safetensors",
                    {{"c.weight", HostTensor::filled({1, 1, 1, 1}, 2, DType::f16)},
                     {"c.bias", HostTensor::zeros({1})},
                     {"bn.num_batches_tracked", HostTensor::zeros({}, DType::i32)}});
  HostTensor x = random_tensor({2, 1, 3, 5}, 1, 0, 100, DType::u8);
  write_npy(path() / "x.npy", x);
  const Json line = json("predict scale.yaml x.npy --weights w.safetensors --out out");
  BOOST_TEST(line.at("output_shapes") == Json::parse("[[2, 1, 3, 5]]"));
  for (std::uint8_t& value : x.values<std::uint8_t>()) value *= 2;
  BOOST_TEST((read_npy(path() / "out/output_0.npy") == converted(x, DType::f32)));

  write_npy(path() / "large.npy", HostTensor::zeros({1, 1, 40, 40}));
  const std::string text = succeed("predict scale.yaml large.npy --weights w.safetensors task=regress");
  BOOST_TEST(text.find("0 ... (1,600 values") < 100U, text);
}

// The file is never written again: every later version must open it. The logits are PyTorch's.
BOOST_AUTO_TEST_CASE(a_model_file_of_format_1_opens) {
  const std::string model = "'" LAMINA_SOURCE_DIR "/tests/cli/fixtures/format-1.safetensors'";
  HostTensor x = HostTensor::zeros({1, 1, 8, 8});
  for (int i = 0; i < 64; ++i) x.set(i, (i % 5) / 4.0);
  write_npy(path() / "x.npy", x);
  const Json line = json("predict " + model + " x.npy --out out");
  const HostTensor logits = HostTensor::from({1, 3}, std::array{0.90655768F, 1.91931760F, 3.46018171F});
  BOOST_TEST(relative_error(read_npy(path() / "out/output_0.npy"), logits) < 1e-5);
  BOOST_TEST(line.at("classes").at(0).at("name") == "bottom");
}

BOOST_AUTO_TEST_CASE(a_model_of_one_batch_size_gets_it_by_default) {
  for (const char* command : {"inspect bare.yaml model.batch=5", "inspect bare.yaml model.batch=5 --train"}) {
    BOOST_TEST(json(command).at("input_shape").at(0) == 5);
  }
}

BOOST_AUTO_TEST_CASE(training_starts_from_stored_weights) {
  succeed("train net.yaml --out first");
  succeed(
      "train net.yaml --out second model.weights=first/last.safetensors train.steps=1 train.optimizer.lr=0");
  const auto head = [&](const std::string& run) {
    return read_safetensors(path() / run / "last.safetensors").tensors.at("head.weight");
  };
  BOOST_TEST((head("second") == head("first")));
}

BOOST_AUTO_TEST_CASE(bench_times_networks_with_and_without_a_loss) {
  for (const std::string arguments : {"bare.yaml", "bare.yaml --train", "net.yaml --train"}) {
    const Json result = json("bench --batch 4 --steps 3 --warmup 0 " + arguments);
    BOOST_TEST(result.at("steps") == 3);
    BOOST_TEST(result.at("p95_ms") >= result.at("median_ms"));
    BOOST_CHECK_CLOSE(result.at("images_per_s").get<double>() * result.at("median_ms").get<double>(), 4000,
                      1e-6);
    BOOST_TEST(result.at("startup_ms") > 0);
    BOOST_TEST(result.at("peak_bytes") > 4 * 4 * 64);
  }
}

BOOST_AUTO_TEST_CASE(profiles_and_traces_show_the_plans_steps) {
  const Json plan = json("inspect net.yaml --train").at("steps");
  const Json profile =
      json("bench net.yaml --train --steps 2 --warmup 0 --profile --trace t.json").at("profile");
  // A hoisted step may have run only before the profile began.
  const auto every_time = [](const Json& step) { return step.at("hoisted") == false; };
  BOOST_TEST(std::ranges::count_if(profile, every_time) == std::ranges::count_if(plan, every_time));
  const Json events = Json::parse(read("t.json")).at("traceEvents");
  BOOST_REQUIRE_EQUAL(events.size(), 2 * profile.size());
  BOOST_TEST(events.back().at("ts") > events.front().at("ts"));
  const std::string table = succeed("bench net.yaml --steps 1 --warmup 0 --profile");
  BOOST_TEST(table.find("1x64, 3x64 -> 1x3") != std::string::npos, table);
}

BOOST_AUTO_TEST_CASE(inspect_counts_without_data_or_weights) {
  std::filesystem::remove_all(path() / "data");
  const Json result = json("inspect net.yaml");
  BOOST_TEST(result.at("parameters") == 4 * 9 + 2 * 4 + 64 * 3 + 3);
  BOOST_TEST(result.at("multiply_adds") == 64 * 4 * 9 + 64 * 3);
  BOOST_TEST(result.at("layers").size() == 7U);
  BOOST_TEST(result.at("layers")[3].at("shape") == Json::parse("[1, 4, 4, 4]"));
  BOOST_TEST(succeed("inspect net.yaml").find("239 parameters") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(inspect_says_why_a_backend_declined) {
  const std::string command = "inspect net.yaml --backend faulty,cpu --plugin '" LAMINA_FAULTY_PLUGIN "'";
  BOOST_TEST(succeed(command).find("too hard") != std::string::npos);
  BOOST_TEST(json(command).at("steps").dump().find("too hard") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(check_counts_cases) {
  const Json result = json("check reference --filter matmul/");
  BOOST_TEST(result.at("passed") > 0);
  BOOST_TEST(result.at("failed") == 0);
  BOOST_TEST(result.at("declined") == 0);
}

BOOST_AUTO_TEST_CASE(check_joins_filters_and_divides_them_into_shards) {
  const auto passed = [&](const std::string& options) {
    return json("check reference " + options).at("passed").get<int>();
  };
  const std::string both = "--filter map/abs --filter map/tanh";
  const int all = passed(both);
  BOOST_TEST(all == passed("--filter map/abs") + passed("--filter map/tanh"));
  BOOST_TEST(passed(both + " --shard 1/2") == (all + 1) / 2);
  BOOST_TEST(passed(both + " --shard 2/2") == all / 2);
}

BOOST_AUTO_TEST_CASE(plugins_says_why_one_is_unavailable) {
  write("lamina_broken.so", "no library");
  const Json listed = json("plugins --plugin lamina_broken.so");
  std::map<std::string, Json> plugins;
  for (const Json& plugin : listed.at("plugins")) plugins[plugin.at("name")] = plugin;
  BOOST_TEST(plugins.at("reference").at("available") == true);
  BOOST_TEST(plugins.at("broken").at("available") == false);
  BOOST_TEST(plugins.at("broken").at("reason") != "");
}

BOOST_AUTO_TEST_CASE(messages_go_to_standard_error_unless_quiet) {
  const Outcome normal = lamina("train net.yaml");
  BOOST_TEST(normal.err.starts_with("backend cpu: "), normal.err);
  BOOST_TEST(normal.err.find("epoch 3/3: loss") != std::string::npos);
  BOOST_TEST(normal.err.find('\r') == std::string::npos);
  BOOST_TEST(normal.out.find("top1 100.00%") != std::string::npos);
  BOOST_TEST(lamina("train net.yaml --quiet").err == "");
}

BOOST_AUTO_TEST_CASE(each_commands_help_has_an_example) {
  for (const std::string name :
       {"train", "eval", "predict", "bench", "inspect", "compare", "check", "plugins"}) {
    BOOST_TEST(succeed(name + " --help").find("Example:\n  lamina " + name) != std::string::npos);
    BOOST_TEST(succeed(name + " -h") == succeed(name + " --help"));
    BOOST_TEST(succeed("--help").find("\n  " + name + " ") != std::string::npos);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
