// What a run leaves on disk, and going on from it.

#include <fmt/core.h>

#include "formats/event_log.hpp"
#include "formats/files.hpp"
#include "train/data_files.hpp"
#include "train/model.hpp"
#include "train/trainer.hpp"

namespace lamina::test {
namespace {

struct Runs : TempFolder {
  /// It has every kind of state, and its epochs end in a short step.
  [[nodiscard]] std::string config() {
    return fmt::format(R"(
model:
  input: [1, 4, 4]
  layers: [{{type: conv, channels: 2, kernel: 3}}, batch_norm, relu, flatten, dropout, {{type: dense, units: 3}}]
data:
  train: {{type: idx, images: '{}', labels: '{}'}}
  classes: ['<script>alert(1)</script>', b, c]
train: {{epochs: 2, batch: 4, accumulate: 2, ema: 0.9, log_every: 2, optimizer: adamw, schedule: cosine}})",
                       write("images", idx_bytes(random_tensor({24, 4, 4}, 1))).string(),
                       write("labels", idx_bytes(random_tensor({24}, 2, 0, 3, DType::u8))).string());
  }

  /// Whether it finished before it had been asked that many times if it must stop.
  bool train(const std::string& name, int patience = -1) {
    Model model(config(), "cpu");
    RunFolder folder(path() / name, RunFolder::Use::resume);
    try {
      std::ignore = train_model(
          model.runner, folder,
          {.checkpoint = folder.checkpoint(model.registry), .must_stop = [&] { return --patience == 0; }});
    } catch (const Error& error) {
      BOOST_TEST_REQUIRE(std::string_view(error.what()).starts_with("stopped at step"), error.what());
      return false;
    }
    return true;
  }

  [[nodiscard]] std::string read(const std::filesystem::path& name) const {
    InputFile file(path() / name);
    return file.read_text(file.remaining(), "it");
  }
};

/// Bit by bit, from the polynomial.
std::uint32_t masked_crc32c(std::string_view bytes) {
  std::uint32_t crc = ~0U;
  for (const unsigned char byte : bytes) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1U) ^ ((crc & 1U) * 0x82f63b78U);
  }
  return (~crc >> 15U | ~crc << 17U) + 0xa282ead8U;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(record, Runs)

BOOST_AUTO_TEST_CASE(a_run_that_stops_anywhere_ends_with_the_same_files) {
  BOOST_TEST(train("whole"));
  // Each epoch has three steps and one batch of validation.
  for (int stop = 1; stop <= 8; ++stop) {
    const std::string name = std::to_string(stop) + "/whole";
    BOOST_TEST(!train(name, stop));
    // As if the run had gone on a little, and then been killed.
    write(name + "/metrics.csv", read(name + "/metrics.csv") + "step,1,99,0.1,0.1,,,\nepo");
    write(name + "/last.safetensors.123.partial", "");
    BOOST_TEST(train(name));
    for (const char* file : {"/last.safetensors", "/best.safetensors", "/metrics.csv", "/report.html"}) {
      BOOST_TEST((read(name + file) == read(std::string("whole") + file)), name << file);
    }
    BOOST_TEST(!exists(path() / name / "last.safetensors.123.partial"));
  }
}

BOOST_AUTO_TEST_CASE(the_report_is_one_file_in_which_names_stay_text) {
  BOOST_TEST(train("<b>"));
  const std::string page = read("<b>/report.html");
  for (const char* part :
       {"<svg", "Confusion matrix", "Worst mistakes", "src=\"data:image/png;base64,iVBORw0KGgo",
        "&#60;script&#62;alert", "<h1>&#60;b&#62;</h1>"}) {
    BOOST_TEST(page.find(part) != std::string::npos, part);
  }
  for (const char* part : {"<script", "href=", "src=\"http", ",nan", ",-nan"})
    BOOST_TEST(page.find(part) == std::string::npos, part);
}

BOOST_AUTO_TEST_CASE(an_event_is_a_protocol_buffer_between_checksums) {
  using namespace std::string_literals;
  const std::string record = scalars_event(300, std::vector<TaggedScalar>{{"a", 1}});
  const std::string event = "\x10\xac\x02\x2a\x0a\x0a\x08\x0a\x01\x61\x15\0\0\x80\x3f"s;
  BOOST_TEST(record.substr(21, event.size()) == event);
  InputFile file(write("events", record));
  BOOST_TEST(file.read_little_endian(8, "") == 9 + event.size());
  BOOST_TEST(file.read_little_endian(4, "") == masked_crc32c(record.substr(0, 8)));
  const std::string body = file.read_text(9 + std::ssize(event), "");
  BOOST_TEST(file.read_little_endian(4, "") == masked_crc32c(body));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
