#include <fstream>

#include "data/fixture.hpp"
#include "formats/npy.hpp"

namespace lamina::test {
namespace {

using Names = std::vector<std::string>;

const SampleForm two_classes{{1, 2, 2}, {.classes = 2}};
const std::string photos = "train: {type: image_folder, path: photos}";
const std::string yolo = "train: {type: yolo, path: set/data.yaml}";

std::string flat_png(std::uint8_t level) { return png_bytes(resized({1, 1, 1, {level}}, 6, 4)); }

std::vector<Index> labels_of(const Batch& batch) {
  const auto labels = batch.targets.values<std::int32_t>();
  return {labels.begin(), labels.end()};
}

struct Photos : DataFolder {
  Photos() {
    write("photos/cat/one.JPG", flat_png(10));
    write("photos/cat/été 2020/no extension", flat_png(20));
    write("photos/dog/a.png", flat_png(30));
  }
};

struct Yolo : DataFolder {
  Yolo() {
    write("set/data.yaml", "train: images/train\nnames: {1: b, 0: a}\n");
    write("set/images/train/1.png", flat_png(0));
    write("set/labels/train/1.txt", "1 0.5 0.25 0.5 0.25\n");
  }

  [[nodiscard]] std::vector<std::vector<Object>> objects(const std::string& keys = yolo) const {
    return load(keys, boxes_form({1, 8, 16}, 2)).all().objects;
  }

  void expect_the_one_box(const std::string& keys = yolo) const {
    const std::vector<Object> found = objects(keys).at(0);
    BOOST_REQUIRE_EQUAL(found.size(), 1U);
    BOOST_TEST(found[0].id == 1);
    BOOST_TEST(distance(found[0].box, {4, 1, 12, 3}) < 1e-6);
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(class_folders, Photos)

BOOST_AUTO_TEST_CASE(clutter_is_no_class_and_no_sample) {
  for (const char* name :
       {".ipynb_checkpoints/a.png", "__MACOSX/a.png", "cat/.thumbs/a.png", "cat/._one.JPG", "loose.png"})
    write(std::filesystem::path("photos") / name, flat_png(0));
  for (const char* name : {"photos/README", "photos/dog/Thumbs.db", "photos/docs/notes.txt"})
    write(name, "text");
  const Loaded loaded = load(photos, two_classes);
  BOOST_TEST(loaded.set.classes == (Names{"cat", "dog"}));
  BOOST_TEST(loaded.set.notes.size() == 2U);
  const Batch batch = loaded.all();
  BOOST_TEST(labels_of(batch) == (std::vector<Index>{0, 0, 1}));
  for (Index i = 0; i < 3; ++i) BOOST_TEST(std::lround(25.5 * batch.inputs[0].at(4 * i)) == i + 1);
}

BOOST_AUTO_TEST_CASE(unreadable_pictures_are_named_and_counted) {
  const std::string before = fingerprint(load(photos, two_classes).set);
  write("photos/cat/cut.jpg", jpeg_bytes(noise(40, 40, 3)).substr(0, 900));
  write("photos/dog/phone.HEIC", "....ftypheic");
  const Loaded loaded = load(photos, two_classes);
  const Dataset& set = loaded.set;
  BOOST_TEST(set.size() == 3);
  BOOST_REQUIRE_EQUAL(set.notes.size(), 3U);
  BOOST_TEST(set.notes[0].starts_with("2 of 5 pictures cannot be used"));
  BOOST_TEST(set.notes[1].find("cut.jpg: damaged") != std::string::npos);
  BOOST_TEST(fingerprint(set) == before);
  expect_refusal(photos + ", unreadable: stop", two_classes, "phone.HEIC");

  const Loaded unchecked = load(photos + ", verify: false", two_classes);
  BOOST_TEST(error_of(Fault::data, [&] { std::ignore = unchecked.batches({}); }).find("cut.jpg") !=
             std::string::npos);
}

BOOST_AUTO_TEST_CASE(classes_are_matched_by_name) {
  const SampleForm three{{1, 2, 2}, {.classes = 3}};
  BOOST_TEST(labels_of(load(photos, three, {"dog", "ant", "cat"}).all()) == (std::vector<Index>{2, 2, 0}));
  expect_refusal(photos, two_classes, "lacks: \"dog\"", Fault::data, {"cat", "wolf"});
  expect_refusal(photos, three, "model.classes=auto");

  write("digits/10/a.png", flat_png(0));
  write("digits/2/a.png", flat_png(0));
  const Loaded digits = load("val: {type: image_folder, path: digits}", {{1, 2, 2}, {.classes = 11}});
  BOOST_TEST(labels_of(digits.all()) == (std::vector<Index>{10, 2}));

  write("imagenet/n01443537/a.png", flat_png(0));
  const Loaded coded = load("val: {type: image_folder, path: imagenet}", two_classes,
                            {"n01440764 tench", "n01443537 goldfish"});
  BOOST_TEST(labels_of(coded.all()) == std::vector<Index>{1});
}

BOOST_AUTO_TEST_CASE(splits_are_not_taken_for_classes) {
  write("set/train/cat/a.png", flat_png(0));
  write("set/val/cat/a.png", flat_png(0));
  expect_refusal("train: {type: image_folder, path: set}", two_classes, "splits, not classes");
  expect_refusal("train: {type: image_folder, path: photos/dog}", two_classes,
                 "dog: it has no class folders");
  expect_refusal("train: {type: image_folder, path: absent}", two_classes, "absent: cannot read");
}

BOOST_AUTO_TEST_CASE(the_fingerprint_follows_the_samples_and_not_their_place) {
  const std::string first = fingerprint(load(photos, two_classes).set);
  std::filesystem::copy(path() / "photos", path() / "moved", std::filesystem::copy_options::recursive);
  BOOST_TEST(fingerprint(load("train: {type: image_folder, path: moved}", two_classes).set) == first);
  std::filesystem::rename(path() / "photos/dog/a.png", path() / "photos/dog/b.png");
  BOOST_TEST(fingerprint(load(photos, two_classes).set) != first);
}

BOOST_AUTO_TEST_CASE(class_names_come_from_a_file) {
  write("names.txt",
        "\xef\xbb\xbf"
        "dog \r\n\r\nbig cat");
  BOOST_TEST(load(photos + ", classes: names.txt", two_classes).settings.classes ==
             (Names{"dog", "big cat"}));
  BOOST_TEST(load(photos + ", classes: face", two_classes).settings.classes == Names{"face"});
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(yolo_sets, Yolo)

BOOST_AUTO_TEST_CASE(labels_are_read_as_people_save_them) {
  for (const char* text :
       {"1 0.5 0.25 0.5 0.25", "\xef\xbb\xbf\r\n1.0\t5e-1  .25 0.5 0.25 \r\n\r\n",
        "1 0.5 0.25 0.5 0.25\n1 0.5 0.25 0.5 0.25\n", "1 0.25 0.125 0.75 0.2 0.5 0.375\n"}) {
    write("set/labels/train/1.txt", text);
    expect_the_one_box();
  }
}

BOOST_AUTO_TEST_CASE(keypoints_are_not_taken_for_an_outline) {
  write("set/data.yaml", "train: images/train\nnames: [a, b]\nkpt_shape: [1, 2]");
  write("set/labels/train/1.txt", "1 0.5 0.25 0.5 0.25 0.4 0.3");
  expect_the_one_box();
}

BOOST_AUTO_TEST_CASE(descriptions_are_read_as_tools_write_them) {
  write("set/lists/train.txt", "..\\images\\train\\1.png\r\n");
  write("set/lists/darknet.txt", "data/images/train/1.png\n");
  for (const char* text : {"train: lists/darknet.txt\nnc: 2", "train: images\\train\nnc: 2",
                           "train: /content/ds/images/train\nnc: 2",
                           "path: /nowhere/coco\ntrain: images/train\nnames: [a, b]\ndownload: x",
                           "path: images\ntrain: [train]\nnc: 2",
                           "train: ../images/train\nnc: 2\nnames: ['a', 'b']\nroboflow: {version: 1}",
                           "train: lists/train.txt\nnames: [a, b]"}) {
    write("set/data.yaml", text);
    expect_the_one_box();
  }
  write("set/lists/darknet.txt", "images/train/1.png\nimages/train/gone.png\n");
  write("set/data.yaml", "train: lists/darknet.txt\nnc: 2");
  expect_refusal(yolo, boxes_form({1, 8, 16}, 2), "darknet.txt:2: ");
  write("set/data.yaml", "val: images/train\nnames: [a, b]");
  expect_the_one_box("val: {type: yolo, path: set/data.yaml}");
  expect_the_one_box("train: {type: yolo, path: set/data.yaml}, val: yolo");
  expect_refusal(yolo, boxes_form({1, 8, 16}, 2), "no \"train\" pictures");
}

BOOST_AUTO_TEST_CASE(pictures_without_objects_are_valid) {
  write("set/images/train/2.png", flat_png(0));
  write("set/images/train/3.png", flat_png(0));
  write("set/labels/train/3.txt", "");
  const auto all = objects();
  BOOST_TEST((all.size() == 3 && all[1].empty() && all[2].empty()));
  std::filesystem::remove_all(path() / "set/labels");
  expect_refusal(yolo, boxes_form({1, 8, 16}, 2), "no train picture has a label file");
}

BOOST_AUTO_TEST_CASE(a_bad_line_is_named) {
  const std::map<std::string, std::string> faults = {{"2 0.5 0.5 0.1 0.1", "the class is 2"},
                                                     {"0 120 80 30 30", "120 is no share"},
                                                     {"0 0,5 0,5 0,1 0,1", "\"0,5\" is not a number"},
                                                     {"0 0.5 0.5 nan 0.1", "\"nan\" is not a number"},
                                                     {"0 0.5 0.5 0.1", "expected a class"}};
  for (const auto& [line, phrase] : faults) {
    write("set/labels/train/1.txt", fmt::format("0 0.5 0.5 0.1 0.1\n\n{}\n", line));
    expect_refusal(yolo, boxes_form({1, 8, 16}, 2), fmt::format("labels/train/1.txt:3: {}", phrase));
  }
}

BOOST_AUTO_TEST_CASE(classes_go_by_name_and_else_by_number) {
  BOOST_TEST(load(yolo, boxes_form({1, 8, 16}, 3), {"b", "c", "a"}).all().objects[0].at(0).id == 0);
  const Loaded renamed = load(yolo, boxes_form({1, 8, 16}, 2), {"a", "bee"});
  BOOST_TEST(renamed.all().objects[0].at(0).id == 1);
  BOOST_TEST(renamed.set.notes.size() == 1U);
  expect_refusal(yolo, boxes_form({1, 8, 16}, 2), "lacks: \"b\"", Fault::data, {"bee", "a"});
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(other_sources, DataFolder)

BOOST_AUTO_TEST_CASE(cifar_batches_of_both_kinds) {
  const HostTensor pixels = to_tensor(noise(32, 32, 3));
  const std::string planes(pixels.values<char>().begin(), pixels.values<char>().end());
  const auto record = [&](const char* labels) { return std::string(labels).append(planes); };
  write("ten/data_batch_1.bin", record("\1") + record("\2"));
  write("ten/data_batch_2.bin", record("\3"));
  write("ten/test_batch.bin", record("\4"));
  write("ten/batches.meta.txt", "a\nb\nc\nd\ne\n\n");
  write("hundred/train.bin", record("\1\4"));
  const SampleForm form{{3, 32, 32}, {.classes = 5}};

  const Loaded ten = load("train: {type: cifar, path: ten}", form);
  BOOST_TEST(ten.set.classes.size() == 5U);
  BOOST_TEST(labels_of(ten.all()) == (std::vector<Index>{1, 2, 3}));
  BOOST_TEST((ten.settings.preprocessing.picture(ten.all().inputs[0], 2) == noise(32, 32, 3)));
  BOOST_TEST(labels_of(load("val: {type: cifar, path: ten}", form).all()) == std::vector<Index>{4});
  BOOST_TEST(labels_of(load("train: {type: cifar, path: hundred}", form).all()) == std::vector<Index>{4});
  BOOST_TEST(labels_of(load("train: {type: cifar, path: hundred, labels: coarse}", form).all()) ==
             std::vector<Index>{1});
  write("ten/data_batch_2.bin", planes);
  expect_refusal("train: {type: cifar, path: ten}", form, "data_batch_2.bin: its 3072 bytes");
}

BOOST_AUTO_TEST_CASE(arrays_give_volumes_further_inputs_and_values) {
  const HostTensor volumes = random_tensor({5, 2, 3, 4}, 1);
  const HostTensor ages = random_tensor({5, 2}, 2);
  const HostTensor targets = random_tensor({5, 3}, 3);
  write_npy(path() / "x.npy", volumes);
  write_npy(path() / "age.npy", ages);
  write_npy(path() / "y.npy", targets);
  const std::string keys = "train: {type: npy, inputs: {scan: x.npy, age: age.npy}, targets: y.npy}";
  const SampleForm form{{1, 2, 3, 4}, {.size = 3}, {{2}}};
  const Batch batch = load(keys, form).all();
  BOOST_TEST((batch.inputs[0].bytes == volumes.bytes && batch.inputs[1] == ages && batch.targets == targets));
  write_npy(path() / "age.npy", random_tensor({4, 2}, 2));
  expect_refusal(keys, form, "age.npy: it has 4 samples");
}

BOOST_AUTO_TEST_CASE(a_large_array_is_read_a_row_at_a_time) {
  constexpr Index rows = 70;
  constexpr Index length = Index{1} << 18U;
  HostTensor inputs = HostTensor::zeros({rows, length});
  inputs.set(rows * length - 1, 7);
  write_npy(path() / "x.npy", inputs);
  write_npy(path() / "y.npy", HostTensor::zeros({rows}));
  const Loaded loaded = load("train: {type: npy, inputs: x.npy, targets: y.npy}", {{length}});
  const auto last_value = [&] {
    return loaded.batches({.first_batch = rows - 1}).at(0).inputs[0].at(length - 1);
  };
  BOOST_TEST(last_value() == 7);
  std::fstream(path() / "x.npy", std::ios::in | std::ios::out | std::ios::binary)
      .seekp(-4, std::ios::end)
      .write("\0\0\0\0", 4);
  BOOST_TEST(last_value() == 0);
}

BOOST_AUTO_TEST_CASE(super_resolution_draws_patches_and_scores_whole_pictures) {
  write("sharp/a.png", png_bytes(noise(31, 20, 3)));
  write("sharp/b.png", png_bytes(noise(12, 12, 3)));
  write("sharp/small.png", png_bytes(noise(9, 30, 3)));
  const SampleForm form{{3, 4, 4}, {.kind = TargetKind::picture, .scale = 3}};
  const Loaded patches = load("train: {type: super_resolution, path: sharp, patches: 7}", form);
  BOOST_TEST(patches.all(1).targets.shape == (Shape{7, 3, 12, 12}));
  BOOST_TEST(patches.set.notes.at(1).ends_with("small.png: it has 9x30 pixels, but 12x12 are needed"));

  const Loaded whole = load("val: {type: super_resolution, path: sharp}", form);
  const std::vector<Batch> batches = whole.batches({16});
  BOOST_REQUIRE_EQUAL(batches.size(), 3U);
  const Image sharp = cropped(noise(31, 20, 3), 0, 0, {30, 18});
  BOOST_TEST((whole.settings.preprocessing.picture(batches[0].targets, 0) == sharp));
  BOOST_TEST((whole.settings.preprocessing.picture(batches[0].inputs[0], 0) ==
              resized(sharp, 10, 6, Filter::bicubic)));
}

BOOST_AUTO_TEST_CASE(synthetic_sets_are_seeded_and_differ) {
  for (const SampleForm& form : {SampleForm{{3, 16, 16}, {.classes = 7}}, SampleForm{{5}, {.classes = 3}},
                                 SampleForm{{1, 4, 4, 4}, {.size = 4}}, boxes_form({3, 32, 32}, 3),
                                 SampleForm{{1, 9, 9}, {.kind = TargetKind::picture, .enlargement = 2}}}) {
    const auto inputs = [&](const char* keys) { return load(keys, form).all().inputs[0]; };
    const HostTensor first = inputs("train: {type: synthetic, samples: 4}");
    BOOST_TEST((inputs("train: {type: synthetic, samples: 4}") == first));
    BOOST_TEST((inputs("val: {type: synthetic, samples: 4}") != first));
    BOOST_TEST((inputs("train: {type: synthetic, samples: 4, seed: 1}") != first));
  }
}

BOOST_AUTO_TEST_CASE(a_synthetic_blob_lies_where_its_targets_say) {
  const Batch batch = load("train: {type: synthetic, samples: 20}", {{1, 200}, {.size = 2}}).all();
  for (Index i = 0; i < batch.size(); ++i) {
    const auto signal = batch.inputs[0].values().subspan(200 * i, 200);
    const auto place = static_cast<std::size_t>(200 * (0.5 + 0.3 * batch.targets.at(2 * i)));
    BOOST_TEST(signal[place] > 0.89);
    BOOST_TEST(std::ranges::min(signal) < 0.1);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
