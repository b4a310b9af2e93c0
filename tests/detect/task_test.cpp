#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "cli/workspace.hpp"
#include "formats/safetensors.hpp"
#include "train/model.hpp"

namespace lamina::test {
namespace {

using Rows = std::vector<std::vector<float>>;

std::unique_ptr<Task> detect(const std::string& options) {
  return Options(parse_yaml(fmt::format("{{type: detect, {}}}", options), {})).make(builtin_tasks());
}

/// One sample in YOLOv5's layout: for each box its centre and sides, its objectness, and its classes.
HostTensor table_of(const Rows& rows) {
  std::vector<float> values;
  for (const std::vector<float>& row : rows) values.insert(values.end(), row.begin(), row.end());
  return HostTensor::from({1, std::ssize(rows), std::ssize(rows[0])}, values);
}

Batch one_picture(Index height = 100, Index width = 100) {
  return {{HostTensor::zeros({1, 3, height, width})}};
}

Detections found_by(const std::string& options, const HostTensor& output,
                    const Batch& batch = one_picture()) {
  return std::get<Detections>(detect(options)->predict(std::span(&output, 1), batch, 0, {}));
}

/// Each is a class, a score and a box's four edges.
void check_found(const Detections& found, const Rows& wanted) {
  BOOST_TEST_REQUIRE(found.size() == wanted.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    const auto& [what, box] = found[i];
    const std::array given = {
        static_cast<double>(what.id), what.score, box.left, box.top, box.right, box.bottom};
    for (std::size_t j = 0; j < given.size(); ++j)
      BOOST_TEST(std::abs(given[j] - wanted[i][j]) < 1e-3,
                 "number " << j << " of box " << i << " is " << given[j]);
  }
}

double logistic(double x) { return 1 / (1 + std::exp(-x)); }
double entropy(double logit, double wanted) { return std::log1p(std::exp(logit)) - wanted * logit; }

/// The loss of raw maps for a batch's objects, and its gradient for each map.
class LossOf {
 public:
  LossOf(const std::string& options, const Signature& model, std::vector<std::vector<Object>> objects,
         const std::string& backend = "reference")
      : engine_(engine_on(backend, 1)) {
    const std::unique_ptr<Task> task = detect(options);
    Batch batch{.inputs = {HostTensor::zeros(model.input)}, .objects = std::move(objects)};
    task->encoder(model)(batch);
    feeds_["target"] = batch.targets;
    Graph graph;
    std::vector<NamedValue> outputs;
    std::vector<Value> maps;
    for (const Shape& shape : model.outputs) {
      const std::string name = std::to_string(maps.size());
      outputs.push_back({name, maps.emplace_back(graph.input(name, shape))});
    }
    const auto loss = Options(Setting::string("yolo")).make(builtin_registry().losses);
    const Value total = task->emit_loss(graph, *loss, model, outputs, "target");
    graph.output("loss", total);
    const std::vector<Value> slopes = gradients(graph, total, maps);
    for (std::size_t i = 0; i < slopes.size(); ++i) graph.output(fmt::format("d{}", i), slopes[i]);
    plan_ = engine_.compile(std::move(graph));
  }

  double operator()(const std::vector<HostTensor>& maps) {
    for (std::size_t i = 0; i < maps.size(); ++i) feeds_[std::to_string(i)] = maps[i];
    plan_->run(feeds_);
    return plan_->output("loss").at(0);
  }
  [[nodiscard]] HostTensor gradient(std::size_t map) const { return plan_->output(fmt::format("d{}", map)); }

 private:
  Engine engine_;
  Feeds feeds_;
  std::unique_ptr<Plan> plan_;
};

constexpr const char* small_detector = R"(task: {type: detect, anchors: [[10, 10], [20, 20]]}
model:
  input: [3, 48, 48]
  blocks:
    unit:
      params: {channels: 32, stride: 2}
      layers: [{type: conv, channels: $channels, kernel: 3, stride: $stride, padding: 1}, batch_norm, relu]
  layers:
    - {type: unit, channels: 16}
    - {type: unit, repeat: 2}
    - {type: unit, stride: 1}
    - {type: conv, name: head, channels: 14, kernel: 1}
data: {train: {type: synthetic, samples: 1600}, val: {type: synthetic, samples: 64}}
train: {epochs: 4, batch: 16, optimizer: {type: adam, lr: 0.01}, schedule: {type: cosine, warmup: 0.1}}
)";

}  // namespace

BOOST_AUTO_TEST_SUITE(detection)

BOOST_AUTO_TEST_CASE(anchor_maps_decode_in_each_of_darknets_ways) {
  // Two anchors with two classes on 2 rows of 4 cells, of which the second anchor's last cell but one is lit.
  HostTensor map = HostTensor::filled({1, 14, 2, 4}, -20);
  const double three = std::log(3.0);
  const std::array slot = {three, -three, three, 0.0, three, -20.0, 0.0};
  for (Index field = 0; field < 7; ++field) map.set((7 + field) * 8 + 6, slot[field]);
  const auto decoded = [&](const char* options) {
    return found_by(fmt::format("anchors: [[1, 1], [4, 10]], {}", options), map, one_picture(60, 80));
  };
  check_found(decoded(""), {{1, 0.375, 49, 32.5, 61, 42.5}});
  check_found(decoded("scale_x_y: 2"), {{1, 0.375, 54, 25, 66, 35}});
  check_found(decoded("new_coords: true"), {{1, 0.375, 50.5, 32.5, 59.5, 42.5}});
  check_found(decoded("conf: 0.4"), {});
}

BOOST_AUTO_TEST_CASE(tables_decode_and_are_recognised_by_their_boxes) {
  check_found(
      found_by("head: yolov5", table_of({{50, 40, 20, 10, 0.5, 0.2, 0.8}, {5, 95, 20, 20, 1, 0.3, 0}})),
      {{1, 0.4, 40, 35, 60, 45}, {0, 0.3, 0, 85, 15, 100}});
  check_found(found_by("head: yolov8", table_of({{50, 9}, {40, 9}, {20, 2}, {10, 2}, {0.1, 0.2}, {0.9, 0}})),
              {{1, 0.9, 40, 35, 60, 45}});
  check_found(found_by("head: yolov5", table_of({{NAN, 1, 1, 1, 1, 1}, {9, 9, 2, 2, NAN, 1}})), {});

  const auto model = [](Shape output) { return Signature{{1, 3, 640, 640}, {std::move(output)}}; };
  BOOST_TEST(detect("")->target_form(model({1, 25200, 85})).classes == 80);
  BOOST_TEST(detect("")->target_form(model({1, 7, 8400})).classes == 3);
  BOOST_TEST(detect("")->objection(model({1, 100, 6})).value_or("").find("--head") != std::string::npos);
  BOOST_TEST(
      detect("head: yolov5")->objection(model({1, 84, 8400})).value_or("").ends_with("as yolov8 does"));
  BOOST_TEST(detect("anchors: [[1, 1], [2, 2]]")->objection(model({1, 15, 4, 4})).has_value());
  BOOST_TEST(!detect("head: yolov8")->default_loss());
  BOOST_TEST(detect("head: yolov8")->target_form(model({1, 8400, 84})).classes == 80);
  BOOST_TEST(detect("")->target_form(model({1, 85, 25200})).classes == 80);
  // Corners, a score and a class number, as a model with its own suppression gives.
  BOOST_CHECK_THROW(found_by("head: yolov5", table_of({{10, 10, 30, 30, 0.9, 16}})), Error);
}

BOOST_AUTO_TEST_CASE(suppression_works_within_a_class) {
  // The first two overlap by 0.6, the second and third by 0.6, and the first and third by 1/3.
  const HostTensor table =
      table_of({{20, 20, 20, 20, 1, 0.9, 0}, {25, 20, 20, 20, 1, 0.8, 0.5}, {30, 20, 20, 20, 1, 0.7, 0}});
  const std::vector<float> first = {0, 0.9, 10, 10, 30, 30};
  const std::vector<float> other_class = {1, 0.5, 15, 10, 35, 30};
  check_found(found_by("head: yolov5", table), {first, {0, 0.7, 20, 10, 40, 30}, other_class});
  check_found(found_by("head: yolov5, iou: 0.3", table), {first, other_class});
  check_found(found_by("head: yolov5, max_boxes: 1", table), {first});
  check_found(found_by("head: yolov5, nms: soft, conf: 0.1", table),
              {first,
               {0, 0.7F * std::exp(-2.0F / 9), 20, 10, 40, 30},
               other_class,
               {0, 0.8F * std::exp(-1.44F), 15, 10, 35, 30}});
  // The distance between the first two takes (25 / 1025)^0.6 = 0.108 off their overlap.
  BOOST_TEST(found_by("head: yolov5, nms: diou, iou: 0.5", table).size() == 4);
  BOOST_TEST(found_by("head: yolov5, nms: diou, iou: 0.48", table).size() == 3);
}

BOOST_AUTO_TEST_CASE(boxes_return_to_the_pictures_own_pixels) {
  Batch batch = one_picture();
  batch.placements = {{.source = {100, 0, 500, 200}, .target = {0, 25, 100, 75}}};
  check_found(found_by("head: yolov5", table_of({{50, 30, 20, 20, 1, 1}, {50, 10, 20, 20, 1, 0.9}}), batch),
              {{0, 1, 260, 0, 340, 60}});
}

BOOST_AUTO_TEST_CASE(average_precision_is_cocos) {
  const std::unique_ptr<Task> task = detect("head: yolov5");
  const std::unique_ptr<Scorer> scorer = task->make_scorer({.classes = {"a", "b", "c"}});
  const auto add = [&](std::vector<Object> objects, const Rows& rows) {
    Batch batch = one_picture();
    batch.objects = {std::move(objects)};
    scorer->add(std::vector{table_of(rows)}, batch);
  };
  // Class a ranks an exact box, a stray one, and one that overlaps by 0.72. Class b is missed, and c is
  // absent.
  add({{0, {0, 0, 20, 20}}, {0, {50, 50, 70, 75}}},
      {{10, 10, 20, 20, 1, 0.9, 0, 0}, {60, 59, 20, 18, 1, 0.1, 0, 0}});
  add({}, {{10, 10, 20, 20, 1, 0.5, 0, 0.9}});
  add({{1, {0, 0, 20, 20}}}, {{10, 10, 20, 20, 0, 0, 0, 0}});

  const double loose = (51 + 50 * 2.0 / 3) / 101;
  const std::vector<Metric> metrics = scorer->metrics();
  BOOST_TEST(metrics.at(0).value == loose / 2, boost::test_tools::tolerance(1e-9));
  BOOST_TEST(metrics.at(1).value == (loose + 51.0 / 101) / 4, boost::test_tools::tolerance(1e-9));
  const Breakdown breakdown = scorer->breakdown();
  BOOST_TEST_REQUIRE(breakdown.classes.size() == 2);
  BOOST_TEST(breakdown.classes[0].samples == 2);
  BOOST_TEST(breakdown.classes[1].value == 0);
  BOOST_TEST(breakdown.mistakes.at(0).sample == 1);
  BOOST_TEST(breakdown.mistakes[0].given == "1 × a, 1 × c (0 missed, 2 wrong)");
}

BOOST_AUTO_TEST_CASE(the_loss_is_yolov3s) {
  // One row of two cells. The object, 12x8 around (20, 8), goes to the first anchor in the second cell.
  LossOf loss("anchors: [[10, 8], [30, 30]]", {{2, 3, 16, 32}, {{2, 14, 1, 2}}},
              {{{1, {14, 4, 26, 12}}}, {}});
  HostTensor map = HostTensor::filled({2, 14, 1, 2}, 0.5);
  const double weight = 2 - 96.0 / 512;
  const double box = entropy(0.5, 0.25) + entropy(0.5, 0.5) + std::pow(0.5 - std::log(1.2), 2) / 2 + 0.125;
  const double object = weight * box + 2 * entropy(0.5, 1) + entropy(0.5, 0);
  BOOST_TEST(loss({map}) == (object + 7 * entropy(0.5, 0)) / 2, boost::test_tools::tolerance(1e-6));

  // The second anchor's slot in that cell is excused once it gives the object's box.
  const std::array same_box = {-std::log(3.0), 0.0, std::log(12.0 / 30), std::log(8.0 / 30)};
  for (Index field = 0; field < 4; ++field) map.set((7 + field) * 2 + 1, same_box[field]);
  BOOST_TEST(loss({map}) == (object + 6 * entropy(0.5, 0)) / 2, boost::test_tools::tolerance(1e-6));
  BOOST_TEST(loss.gradient(0).at(23) == 0);
  BOOST_TEST(loss.gradient(0).at(22) == logistic(0.5) / 2, boost::test_tools::tolerance(1e-6));

  for (const double extreme : {-1000.0, 0.0, 1000.0}) {
    BOOST_TEST(std::isfinite(loss({HostTensor::filled(map.shape, extreme)})));
    BOOST_TEST(loss.gradient(0).at(8) == logistic(extreme) / 2, boost::test_tools::tolerance(1e-6));
    BOOST_TEST(std::isfinite(loss.gradient(0).at(5)));
  }
}

BOOST_AUTO_TEST_CASE(the_loss_has_its_own_gradient_and_leads_to_the_objects) {
  const Signature model{{1, 3, 32, 48}, {{1, 7, 1, 2}, {1, 14, 2, 3}}};
  const std::vector<Object> objects = {{0, {4, 2, 38, 30}}, {1, {33, 17, 39, 29}}};
  for (const char* coding : {"scale_x_y: 1", "scale_x_y: [1.1, 2], new_coords: true"}) {
    const std::string options =
        fmt::format("anchors: [[5, 9], [12, 6], [30, 25]], masks: [[2], [0, 1]], {}", coding);
    std::vector maps = {random_tensor(model.outputs[0], 1), random_tensor(model.outputs[1], 2)};
    LossOf loss(options, model, {objects});
    HostTensor differences = maps[1];
    for (Index i = 0; i < differences.size(); ++i) {
      constexpr double step = 1.0 / 64;
      const auto moved = [&](double by) {
        std::vector<HostTensor> near = maps;
        near[1].set(i, maps[1].at(i) + by);
        return loss(near);
      };
      differences.set(i, (moved(step) - moved(-step)) / (2 * step));
    }
    LossOf fast(options, model, {objects}, "cpu");
    BOOST_TEST(fast(maps) == loss(maps), boost::test_tools::tolerance(1e-5));
    BOOST_TEST(relative_error(fast.gradient(1), differences) < 1e-3);

    for (int step = 0; step < 300; ++step) {
      fast(maps);
      for (std::size_t i = 0; i < maps.size(); ++i) {
        const HostTensor slope = fast.gradient(i);
        std::ranges::transform(maps[i].values(), slope.values(), maps[i].values().begin(),
                               [](float value, float rise) { return value - 0.9F * rise; });
      }
    }
    auto found = std::get<Detections>(detect(options)->predict(maps, one_picture(32, 48), 0, {}));
    std::ranges::sort(found, {}, [](const Detection& one) { return one.what.id; });
    for (Detection& one : found) one.what.score = std::round(one.what.score);
    check_found(found, {{0, 1, 4, 2, 38, 30}, {1, 1, 33, 17, 39, 29}});
  }
}

BOOST_AUTO_TEST_CASE(drawing_frames_and_labels_each_box) {
  const auto drawn = [](const std::string& name, Box box, Index side = 200) {
    return detect("")->illustrate(Image::blank(side, side, 1), Detections{{{0, name, 0.5}, box}});
  };
  const Image image = drawn("dog", {50, 60, 150, 160});
  const auto is_lit = [&](Index x, Index y) { return image.pixels[(y * 200 + x) * 3 + 1] > 0; };
  BOOST_TEST((is_lit(50, 100) && is_lit(149, 100) && is_lit(100, 159) && is_lit(50, 55)));
  BOOST_TEST(!is_lit(49, 100));
  BOOST_TEST(!is_lit(100, 100));
  BOOST_TEST(!is_lit(100, 160));
  BOOST_TEST((drawn("пёс", {50, 60, 150, 160}) != drawn("кот", {50, 60, 150, 160})));
  BOOST_TEST(drawn("a long name with a stray \xFF byte", {3, 3, 3, 3}, 3).channels == 3);
}

BOOST_FIXTURE_TEST_CASE(a_detector_learns_and_is_tuned_for_other_classes, Workspace) {
  write("shapes.yaml", small_detector);
  const std::string result = succeed("train shapes.yaml --out run --backend cpu --threads 1 --json");
  BOOST_TEST(std::stod(result.substr(result.find("\"ap50\":") + 7)) > 0.7, result);

  write("tune.yaml", R"(model: {import: run/last.safetensors, classes: 3}
data: {train: {type: synthetic, samples: 10}}
train: {optimizer: {lr: 0}})");
  succeed("train tune.yaml --out tuned --backend cpu --threads 1");
  const HostTensor before = read_safetensors(path() / "run/last.safetensors").tensors.at("head.bias");
  const HostTensor after = read_safetensors(path() / "tuned/last.safetensors").tensors.at("head.bias");
  BOOST_TEST_REQUIRE(after.size() == 16);
  for (Index field = 0; field < 5; ++field) BOOST_TEST(after.at(8 + field) == before.at(7 + field));
  BOOST_TEST(std::abs(after.at(15) + std::log(3)) < 0.2);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
