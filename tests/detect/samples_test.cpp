// Runs the program on other people's trained models, which lie in LAMINA_TEST_DATA.

#include <cstdlib>
#include <fstream>
#include <sstream>

#include <boost/test/unit_test.hpp>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "cli/workspace.hpp"
#include "gpu/helpers.hpp"

namespace lamina::test {
namespace {

using nlohmann::json;

boost::test_tools::assertion_result has_samples(boost::unit_test::test_unit_id /*test*/) {
  boost::test_tools::assertion_result result = std::getenv("LAMINA_TEST_DATA") != nullptr;
  result.message() << "LAMINA_TEST_DATA is not set";
  return result;
}

std::string sample(const std::string& name) {
  return std::filesystem::absolute(std::filesystem::path(std::getenv("LAMINA_TEST_DATA")) / name);
}

json expected(const std::string& folder) {
  return json::parse(std::ifstream(sample(folder + "/expected.json")));
}

void check_detections(const json& found, const json& wanted) {
  BOOST_TEST_REQUIRE(found.size() == wanted.size());
  for (const json& box : wanted) {
    const auto agrees = [&](const json& one) {
      const auto near = [](double a, double b) { return std::abs(a - b) <= 2; };
      return one["class_id"] == box["class_id"] &&
             std::abs(one["score"].get<double>() - box["score"].get<double>()) <= 0.02 &&
             std::ranges::equal(one["box"].get<std::vector<double>>(), box["box"].get<std::vector<double>>(),
                                near);
    };
    BOOST_TEST(std::ranges::any_of(found.get<std::vector<json>>(), agrees), box << " is not among " << found);
  }
}

}  // namespace

BOOST_AUTO_TEST_CASE(darknet_models_find_what_opencv_finds, *boost::unit_test::precondition(has_samples)) {
  Workspace folder;
  const json models = expected("darknet");
  for (const auto& [model, photos] : models.items()) {
    for (const auto& [photo, wanted] : photos.items()) {
      const std::string line =
          folder.succeed(fmt::format("predict '{}' '{}' --backend cpu --threads 1 --json",
                                     sample(fmt::format("darknet/{}.cfg", model)), sample(photo)));
      check_detections(json::parse(line)["detections"], wanted);
    }
  }
  const auto parameters = [&](const char* model) {
    return json::parse(
        folder.succeed(fmt::format("inspect '{}' --backend cpu --json", sample(model))))["parameters"];
  };
  BOOST_TEST(parameters("darknet/yolov3-tiny.cfg") == 8'852'366);
  BOOST_TEST(parameters("darknet/yolov4-tiny.cfg") == 6'056'606);
}

BOOST_AUTO_TEST_CASE(yolo_fastest_scores_as_published, *boost::unit_test::precondition(has_samples)) {
  Workspace folder;
  BOOST_TEST_REQUIRE(folder.shell(fmt::format("tar -xf '{}'", sample("coco-mini.tar.xz"))).status == 0);
  const json scores = json::parse(
      folder.succeed(fmt::format("eval '{}' --data coco-mini/data.yaml --backend cpu --threads 1 --json",
                                 sample("darknet/yolo-fastest-1.1.cfg"))));
  BOOST_TEST(scores["samples"] == 128);
  BOOST_TEST(std::abs(scores["ap50"].get<double>() - 0.347) <= 0.01);
}

BOOST_AUTO_TEST_CASE(beatmup_classifier_knows_its_dogs, *boost::unit_test::precondition(has_samples)) {
  const json wanted = expected("beatmup");
  std::istringstream lines(
      Workspace().succeed(fmt::format("predict '{}' '{}' --backend cpu --threads 1 --json",
                                      sample("beatmup/dog_classifier.chunks"), sample("beatmup/dogs"))));
  std::size_t count = 0;
  for (std::string line; std::getline(lines, line); ++count) {
    const json result = json::parse(line);
    const json& dog =
        wanted.at(std::filesystem::relative(result["input"].get<std::string>(), sample("beatmup")).string());
    const json& best = result["classes"][0];
    BOOST_TEST(best["name"] == dog["class"]);
    BOOST_TEST(std::abs(best["score"].get<double>() - dog["score"].get<double>()) <= 0.01);
  }
  BOOST_TEST(count == wanted.size());
}

BOOST_AUTO_TEST_CASE(fragment_shaders_run_both_in_fixed_point,
                     *boost::unit_test::precondition(has_samples) *
                         boost::unit_test::precondition(has_device("gles2"))) {
  Workspace folder;
  const auto run = [&](const std::string& arguments) {
    return json::parse(folder.succeed(arguments + " --backend gles2@fixed --json"));
  };
  const std::string dogs = sample("beatmup/dog_classifier.chunks");
  const std::string dog = "dogs/Shih-Tzu/1.jpg";
  BOOST_TEST(run(fmt::format("predict '{}' '{}'", dogs, sample("beatmup/" + dog)))["classes"][0]["name"] ==
             expected("beatmup")[dog]["class"]);
  BOOST_TEST(run(fmt::format("inspect '{}'", dogs))["texture_bytes"] < 16'000'000);

  folder.succeed(fmt::format("calibrate '{}' '{}' '{}' --backend cpu --out yolo.safetensors",
                             sample("darknet/yolo-fastest-1.1.cfg"), sample("photos/horses.jpg"),
                             sample("photos/dog.jpg")));
  check_detections(
      run(fmt::format("predict yolo.safetensors '{}'", sample("photos/person.jpg")))["detections"],
      expected("darknet")["yolo-fastest-1.1"]["photos/person.jpg"]);
}

}  // namespace lamina::test
