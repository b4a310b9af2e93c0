#include "data/augmentation.hpp"
#include "data/fixture.hpp"

namespace lamina::test {
namespace {

bool same(const Batch& a, const Batch& b) {
  return a.inputs == b.inputs && a.targets == b.targets && a.partner_targets == b.partner_targets &&
         a.own_share == b.own_share;
}

std::vector<int> levels(const Image& image) { return {image.pixels.begin(), image.pixels.end()}; }

struct Augmented : DataFolder {
  /// What becomes of one grey picture, over many epochs.
  [[nodiscard]] std::set<std::vector<int>> outcomes(const Image& image, const std::string& augment) {
    for (const char* name : {"one/a/a.png", "one/b/a.png"}) write(name, png_bytes(image));
    const Loaded loaded = load(
        fmt::format("train: {{type: image_folder, path: one}}, resize: {{fill: 0}}, augment: {}", augment),
        {{1, image.height, image.width}, {.classes = 2}});
    std::set<std::vector<int>> seen;
    for (Index epoch = 1; epoch <= 120; ++epoch)
      seen.insert(
          levels(loaded.settings.preprocessing.picture(loaded.all(epoch).inputs[0], 0).value_or(Image{})));
    return seen;
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(augment, Augmented)

BOOST_AUTO_TEST_CASE(flips_turns_and_padding_give_all_their_forms_and_no_others) {
  using Forms = std::set<std::vector<int>>;
  const Image square{2, 2, 1, {1, 2, 3, 4}};
  BOOST_TEST((outcomes(square, "{}") == Forms{{1, 2, 3, 4}}));
  BOOST_TEST((outcomes(square, "{flip: horizontal}") == Forms{{1, 2, 3, 4}, {2, 1, 4, 3}}));
  BOOST_TEST((outcomes(square, "{flip: vertical}") == Forms{{1, 2, 3, 4}, {3, 4, 1, 2}}));
  BOOST_TEST(
      (outcomes(square, "{turn: true}") == Forms{{1, 2, 3, 4}, {3, 1, 4, 2}, {4, 3, 2, 1}, {2, 4, 1, 3}}));
  BOOST_TEST(outcomes(square, "{turn: true, flip: true}").size() == 8U);
  BOOST_TEST((outcomes({2, 1, 1, {1, 2}}, "{turn: true}") == Forms{{1, 2}, {2, 1}}));
  const Forms shifted = outcomes(square, "{pad: 1}");
  BOOST_TEST((shifted.size() == 9 && shifted.contains({0, 0, 0, 1}) && shifted.contains({4, 0, 0, 0})));
  BOOST_TEST((outcomes(square, "{erase: {area: [0.25, 0.25], aspect: [1, 1], chance: 1}}") ==
              Forms{{0, 2, 3, 4}, {1, 0, 3, 4}, {1, 2, 0, 4}, {1, 2, 3, 0}}));
}

BOOST_AUTO_TEST_CASE(a_volumes_slices_move_together) {
  std::vector<float> values = {1, 2, 3, 4, 5, 6, 7, 8};
  const Grid grid = Grid::of(values, Shape{1, 2, 2, 2}, false);
  Symmetry{.exchange = true}.apply(grid);
  grid.shift(1, -1);
  BOOST_TEST(values == (std::vector<float>{0, 2, 0, 0, 0, 6, 0, 0}));
}

BOOST_AUTO_TEST_CASE(tints_follow_their_formulas) {
  const auto tinted = [](const Tint& tint) {
    Image image{2, 1, 3, {200, 100, 0, 50, 50, 50}};
    tint.apply(image);
    return levels(image);
  };
  BOOST_TEST(tinted({.brightness = 1.5}) == (std::vector{255, 150, 0, 75, 75, 75}));
  // The two lumas are 118 and 50.
  BOOST_TEST(tinted({.contrast = 0.5}) == (std::vector{142, 92, 42, 67, 67, 67}));
  BOOST_TEST(tinted({.saturation = 0}) == (std::vector{118, 118, 118, 50, 50, 50}));
  BOOST_TEST(tinted({.hue = 1.0 / 3}) == (std::vector{0, 200, 100, 50, 50, 50}));
  BOOST_TEST(tinted({.hue = -1.0 / 12}) == (std::vector{200, 0, 0, 50, 50, 50}));
}

BOOST_AUTO_TEST_CASE(boxes_stay_on_their_objects) {
  write("data.yaml", "train: .\nnames: [a]");
  write("a.png", png_bytes(with_bright_box({200, 160}, {60, 40, 140, 100})));
  write("a.txt", "0 0.5 0.4375 0.4 0.375");
  for (const char* keys :
       {"augment: {scale: [0.5, 2], translate: 0.4, flip: both, turn: true}",
        "augment: {resized_crop: true, flip: true}, rotate: 90", "augment: {resize: 60, pad: 9}"}) {
    const Loaded loaded = load(
        fmt::format("train: {{type: yolo, path: data.yaml}}, resize: {{fit: letterbox, fill: 0}}, {}", keys),
        boxes_form({1, 48, 48}, 1));
    std::set<double> places;
    for (Index epoch = 1; epoch <= 40; ++epoch) {
      const Batch batch = loaded.all(epoch);
      for (const Object& object : batch.objects[0]) {
        BOOST_TEST(distance(bright_box(batch.inputs[0], 0), object.box) <= 0.75, keys << ", epoch " << epoch);
        places.insert(object.box.left);
      }
    }
    BOOST_TEST(places.size() > 10U, keys);
  }
}

BOOST_AUTO_TEST_CASE(pairs_stay_aligned) {
  write("sharp/a.png", png_bytes(noise(60, 50, 3)));
  const Loaded loaded =
      load("train: {type: super_resolution, path: sharp, patches: 16}, augment: {flip: both, turn: true}",
           {{3, 12, 12}, {.kind = TargetKind::picture, .scale = 2}});
  const Batch batch = loaded.all(1);
  const auto picture = [&](const HostTensor& tensor, Index i) {
    return loaded.settings.preprocessing.picture(tensor, i).value_or(Image{});
  };
  std::set<std::vector<int>> distinct;
  for (Index i = 0; i < batch.size(); ++i) {
    // Near its edges a patch was reduced with pixels beyond it, and a turn changes the order of rounding.
    const Image wanted = cropped(resized(picture(batch.targets, i), 12, 12, Filter::bicubic), 2, 2, {8, 8});
    const Image given = cropped(picture(batch.inputs[0], i), 2, 2, {8, 8});
    BOOST_TEST(
        std::ranges::equal(wanted.pixels, given.pixels, [](int a, int b) { return std::abs(a - b) <= 2; }));
    distinct.insert(levels(given));
  }
  BOOST_TEST(distinct.size() == 16U);
}

BOOST_AUTO_TEST_CASE(mixup_mixes_inputs_and_gives_both_targets) {
  const Loaded loaded =
      load("train: {type: synthetic, samples: 5}, augment: {mixup: 2}", {{3}, {.classes = 50}});
  const Batch plain = loaded.all();
  const Batch mixed = loaded.all(1);
  const double share = mixed.own_share;
  BOOST_TEST((share > 0 && share < 1 && plain.own_share == 1 && mixed.targets == plain.targets));
  for (Index i = 0; i < 5; ++i) {
    BOOST_TEST(mixed.partner_targets.at(i) == plain.targets.at(4 - i));
    const double wanted = share * plain.inputs[0].at(3 * i) + (1 - share) * plain.inputs[0].at(3 * (4 - i));
    BOOST_CHECK_SMALL(mixed.inputs[0].at(3 * i) - wanted, 1e-6);
  }
}

BOOST_AUTO_TEST_CASE(mixups_shares_have_the_beta_distributions_variance) {
  for (const double alpha : {0.001, 0.2, 1.0, 8.0}) {
    double squares = 0;
    for (Index i = 0; i < 20000; ++i)
      squares += std::pow(Random(0, Stream::mixup, 1, i).beta(alpha) - 0.5, 2);
    BOOST_CHECK_CLOSE(squares / 20000, 1 / (8 * alpha + 4), 3);
  }
}

BOOST_AUTO_TEST_CASE(batches_depend_on_neither_threads_nor_cache_nor_the_first_batch) {
  for (std::uint32_t i = 0; i < 23; ++i)
    write(fmt::format("photos/{}/{}.jpg", i % 2, i), jpeg_bytes(noise(40 + 8 * Index{i}, 160, 3, i)));
  const auto batches = [&](const char* loading, const Pass& pass) {
    return load(fmt::format("train: {{type: image_folder, path: photos}}, {}, augment: {{resized_crop: true, "
                            "flip: true, color: {{contrast: 0.3, hue: 0.1}}, erase: true, mixup: 1}}",
                            loading),
                {{3, 8, 8}, {.classes = 2}})
        .batches(pass);
  };
  const std::vector<Batch> first = batches("workers: 1", {5, 3, 9});
  BOOST_TEST(first.size() == 5U);
  for (const char* loading : {"workers: 7", "workers: 2, cache_mb: 0", "verify: false"})
    BOOST_TEST(std::ranges::equal(batches(loading, {5, 3, 9}), first, same), loading);
  BOOST_TEST(std::ranges::equal(batches("workers: 3", {5, 3, 9, 2}), std::span(first).subspan(2), same));
  BOOST_TEST(!same(batches("workers: 1", {5, 4, 9})[0], first[0]));
  BOOST_TEST(!same(batches("workers: 1", {5, 3, 8})[0], first[0]));
}

BOOST_AUTO_TEST_CASE(what_does_not_apply_is_refused) {
  const auto refuse = [&](const char* augment, const SampleForm& form, const char* phrase) {
    expect_refusal(fmt::format("train: synthetic, augment: {}", augment), form, phrase, Fault::usage);
  };
  refuse("{mixup: 0.2}", boxes_form({3, 32, 32}, 2), "cannot mix boxes");
  refuse("{color: 0.2}", {{1, 4, 4, 4}}, "need pictures");
  refuse("{flip: true}", {{4}}, "without a spatial axis");
  refuse("{pad: 2}", {{3, 8, 8}, {.kind = TargetKind::picture, .scale = 2}}, "patches");
  refuse("{scale: [2, 1]}", {{3, 32, 32}}, "[least, most]");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
