#include <cmath>

#include "data/convert.hpp"
#include "data/fixture.hpp"
#include "data/idx_file.hpp"
#include "data/idx_source.hpp"

namespace lamina::test {
namespace {

HostTensor pixels(const Shape& shape) { return random_tensor(shape, 1, 0, 256, DType::u8); }

HostTensor labels(const std::vector<float>& values, DType dtype = DType::u8) {
  return converted(HostTensor::from({std::ssize(values)}, values), dtype);
}

HostTensor input_of(const Preprocessing& steps, const Image& image) {
  const Picture picture = steps.take(image);
  return steps.input(steps.render(picture, steps.frame(picture)));
}

/// Sample i is the number i, with label i.
class Counting final : public DataSource {
 public:
  explicit Counting(Index size, Index unreadable = -1) : size_(size), unreadable_(unreadable) {}

  void open(const SampleForm& /*form*/) override {}
  [[nodiscard]] Index size() const override { return size_; }
  void read(Index index, Sample& sample) const override {
    if (index == unreadable_) throw Error(Fault::data, "unreadable sample");
    sample.input = sample.target = HostTensor::filled({1}, static_cast<double>(index));
  }

  [[nodiscard]] Dataset all() { return open_dataset(*this, {{1}, {.classes = size_}}); }

 private:
  Index size_;
  Index unreadable_;
};

struct IdxFolder : TempFolder {
  /// What is wrong with the file, after its name.
  std::string complaint(const std::string& bytes) {
    const auto file = write("file", bytes);
    return after_name(file, [&] { std::ignore = read_idx(file); });
  }

  /// What is wrong with the `blamed` one of a pair, for a model of 2x3 grey pixels and 4 classes.
  std::string complaint(const std::string& blamed, const HostTensor& images, const HostTensor& targets) {
    write("images-idx3", idx_bytes(images));
    write("labels-idx1", idx_bytes(targets));
    const auto source = Options(find_idx_source(path())).make(builtin_registry().data_sources);
    return after_name(path() / blamed, [&] { source->open({{1, 2, 3}, {.classes = 4}}); });
  }

  static std::string after_name(const std::filesystem::path& file, const std::function<void()>& action) {
    const std::string message = error_of(Fault::data, action);
    const std::string prefix = file.string() + ": ";
    return message.starts_with(prefix) ? message.substr(prefix.size()) : "not named: " + message;
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(idx, IdxFolder)

BOOST_AUTO_TEST_CASE(reads_plain_and_gzipped_files_of_each_type) {
  for (const HostTensor& tensor :
       {pixels({5, 2, 3}), labels({-70000, 3}, DType::i32), random_tensor({4, 2}, 2)}) {
    BOOST_TEST((read_idx(write("plain.gz", idx_bytes(tensor))) == tensor));
    BOOST_TEST((read_idx(write("packed", gzipped(idx_bytes(tensor)))) == tensor));
  }
  const std::string shorts("\0\0\x0b\x01\0\0\0\x02\xff\xfe\x01\x02", 12);
  BOOST_TEST((read_idx(write("shorts", shorts)) == labels({-2, 258}, DType::i32)));
}

BOOST_AUTO_TEST_CASE(refuses_every_truncation) {
  const std::string plain = idx_bytes(pixels({5, 2, 3}));
  for (const std::string& whole : {plain, gzipped(plain)}) {
    for (std::size_t size = 0; size < whole.size(); ++size) {
      const std::string message = complaint(whole.substr(0, size));
      BOOST_TEST(message.starts_with("the file is truncated"), size << " bytes: " << message);
    }
  }
}

BOOST_AUTO_TEST_CASE(refuses_damage) {
  const std::string plain = idx_bytes(pixels({5, 2, 3}));
  BOOST_TEST(complaint("<html>Not found</html>") == "not an IDX file");
  BOOST_TEST(complaint(plain + "x") == "the file holds more than a tensor of shape [5, 2, 3]");
  std::string wrong_checksum = gzipped(plain);
  ++wrong_checksum[wrong_checksum.size() - 6];
  BOOST_TEST(complaint(wrong_checksum) == "its gzip stream is corrupt");
  const std::string terabyte("\0\0\x08\x02\0\x10\0\0\0\x10\0\0", 12);
  BOOST_TEST(complaint(terabyte).starts_with("the file is truncated"));
}

BOOST_AUTO_TEST_CASE(refuses_samples_that_do_not_suit_the_model) {
  const HostTensor images = pixels({3, 2, 3});
  BOOST_TEST(complaint("labels-idx1", images, labels({0, 3, 1})) == "not named: no error");
  BOOST_TEST(complaint("labels-idx1", images, labels({0, 4, 1})) ==
             "sample 1 has label 4, but the model's classes run from 0 to 3");
  BOOST_TEST(
      complaint("labels-idx1", images, labels({0, 1, -1}, DType::i32)).starts_with("sample 2 has label -1"));
  BOOST_TEST(complaint("labels-idx1", images, labels({0, 1})).starts_with("it has 2 labels, but"));
  BOOST_TEST(complaint("labels-idx1", images, images).starts_with("it has 6 values for each sample"));
  BOOST_TEST(complaint("images-idx3", pixels({3, 3, 2}), labels({0, 1, 2})) ==
             "its samples have shape [3, 2], but the model takes [1, 2, 3]");
  BOOST_TEST(complaint("images-idx3", HostTensor::filled({3, 2, 3}, NAN), labels({0, 1, 2})) ==
             "sample 0 holds nan");
}

BOOST_AUTO_TEST_CASE(a_folder_gives_its_test_pair) {
  for (const std::string set : {"extra", "t10k", "train"}) {
    write(set + "-images-idx3-ubyte.gz", "");
    write(set + "-labels-idx1-ubyte.gz", "");
  }
  const Setting source = find_idx_source(path());
  BOOST_TEST(source.find("images")->text == (path() / "t10k-images-idx3-ubyte.gz").string());
  BOOST_TEST(source.find("labels")->text == (path() / "t10k-labels-idx1-ubyte.gz").string());
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(datasets)

BOOST_AUTO_TEST_CASE(the_order_depends_only_on_seed_and_epoch) {
  Counting source(10);
  const Dataset all = source.all();
  // Recorded, so that a platform or a version that shuffles differently shows.
  BOOST_TEST(shuffled(all, 7, 1).indices == (std::vector<Index>{7, 9, 6, 8, 1, 5, 4, 2, 0, 3}),
             boost::test_tools::per_element());
  BOOST_TEST(shuffled(all, 7, 2).indices != shuffled(all, 7, 1).indices);
  BOOST_TEST(shuffled(all, 8, 1).indices != shuffled(all, 7, 1).indices);
}

BOOST_AUTO_TEST_CASE(every_order_is_as_likely) {
  Counting source(3);
  std::map<std::vector<Index>, int> counts;
  for (Index epoch = 0; epoch < 6000; ++epoch) ++counts[shuffled(source.all(), 0, epoch).indices];
  BOOST_TEST(counts.size() == 6U);
  // Each count has a mean of 1000 and a standard deviation of 29.
  for (const auto& [order, count] : counts) BOOST_TEST(std::abs(count - 1000) < 100);
}

BOOST_AUTO_TEST_CASE(a_seeded_tenth_is_held_out) {
  Counting source(105);
  Dataset kept = source.all();
  const Dataset held = hold_out_tenth(kept, 1);
  BOOST_TEST(held.size() == 10);
  std::vector<Index> together;
  std::ranges::merge(kept.indices, held.indices, std::back_inserter(together));
  BOOST_TEST(together == source.all().indices);

  Dataset again = source.all();
  BOOST_TEST(hold_out_tenth(again, 2).indices != held.indices);
}

BOOST_AUTO_TEST_CASE(the_loader_gives_each_sample_once_in_order) {
  Counting source(11);
  const Dataset dataset = shuffled(source.all(), 0, 1);
  Loader loader(dataset, {preprocessing("{normalize: {mean: -100}}", {1})}, {4});
  std::vector<Index> sizes;
  std::vector<Index> seen;
  for (Batch batch; loader.next(batch);) {
    sizes.push_back(batch.size());
    for (Index i = 0; i < batch.size(); ++i) {
      BOOST_TEST(batch.inputs[0].at(i) == batch.targets.at(i) + 100);
      seen.push_back(batch.targets.values<std::int32_t>()[i]);
    }
  }
  BOOST_TEST(sizes == (std::vector<Index>{4, 4, 3}));
  BOOST_TEST(seen == dataset.indices);
}

BOOST_AUTO_TEST_CASE(the_loader_passes_on_an_error_and_can_be_left_early) {
  Counting source(20, 5);
  Loader loader(source.all(), {preprocessing("{}", {1})}, {4});
  Batch batch;
  BOOST_TEST(loader.next(batch));
  BOOST_TEST(error_of(Fault::data, [&] { std::ignore = loader.next(batch); }) == "unreadable sample");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(preprocess)

BOOST_AUTO_TEST_CASE(it_survives_being_stored) {
  const Extents input = {3, 6, 8};
  const Preprocessing original = preprocessing(
      "{normalize: {mean: [0, 0.2, 0.5], std: 0.5}, channel_order: bgr, region: [1, 2, 30, 20], rotate: 270,"
      " resize: {fit: letterbox, filter: bicubic, fill: 0.1}}",
      input);
  const Preprocessing stored = preprocessing(yaml_text(original.setting()), input);
  BOOST_TEST((input_of(stored, noise(33, 21, 3)) == input_of(original, noise(33, 21, 3))));
  BOOST_TEST(stored.text() ==
             "region [1, 2, 30, 20], rotated 270, 8x6, fit letterbox, filter bicubic, bgr, "
             "mean 0 0.2 0.5, std 0.5");
}

BOOST_AUTO_TEST_CASE(channels_are_ordered_normalised_and_brought_back) {
  const Image image{2, 1, 3, {51, 102, 153, 255, 0, 0}};
  const std::string keys = "{normalize: {mean: [0, 0.2, 0.5], std: 0.5}, channel_order: bgr}";
  const auto check = [&](const Extents& input, const std::vector<float>& values) {
    const HostTensor batch = input_of(preprocessing(keys, input), image);
    BOOST_TEST(relative_error(batch, HostTensor::from(batch.shape, values)) < 1e-6);
    BOOST_TEST((preprocessing(keys, input).picture(batch, 0) == image));
  };
  check({3, 1, 2}, {1.2F, 0, 0.4F, -0.4F, -0.6F, 1});
  check({std::nullopt, std::nullopt, 3}, {1.2F, 0.4F, -0.6F, 0, -0.4F, 1});
}

BOOST_AUTO_TEST_CASE(a_volume_is_shown_by_its_middle_slice) {
  const HostTensor volumes = HostTensor::from({2, 1, 3, 1, 1}, std::array{0.F, 0.F, 0.F, 0.F, 0.2F, 1.F});
  BOOST_TEST((preprocessing("{}", {1, 3, 1, 1}).picture(volumes, 1) == Image{1, 1, 1, {51}}));
  BOOST_TEST(!preprocessing("{}", {4}).picture(HostTensor::zeros({1, 4}), 0));
}

BOOST_AUTO_TEST_CASE(boxes_follow_the_pixels_there_and_back) {
  const Box box{52, 30, 76, 46};
  const Image image = with_bright_box({120, 80}, box);
  for (const char* fit : {"stretch", "crop", "letterbox", "none"}) {
    for (const int degrees : {0, 90, 180, 270}) {
      const Preprocessing steps = preprocessing(
          fmt::format("{{region: [10, 4, 200, 70], rotate: {}, resize: {{fit: {}, fill: 0}}}}", degrees, fit),
          {1, 48, 64});
      const Placement placement = steps.placement(steps.take(image));
      const Box inside = to_input(box, placement);
      BOOST_TEST(distance(bright_box(input_of(steps, image), 0), inside) <= 0.6, fit << ' ' << degrees);
      BOOST_TEST(distance(to_picture(inside, placement), box) < 1e-9);
      const Box all = to_picture({-50, -50, 500, 500}, placement);
      BOOST_TEST((intersection(all, {10, 4, 120, 70}) == all));
    }
  }
}

BOOST_AUTO_TEST_CASE(letterboxing_pads_open_axes_to_a_round_size) {
  const Preprocessing steps = preprocessing("{resize: {fit: letterbox}}", {1, {}, {}});
  const Picture picture = steps.take(Image::blank(50, 20, 1));
  BOOST_TEST((steps.input_size(picture) == Size{64, 32}));
  BOOST_TEST((steps.frame(picture) == box_at(7, 6, 50, 20)));
}

BOOST_AUTO_TEST_CASE(a_crop_is_rounded_as_torchvisions) {
  // Resize(235) makes 313x235 of it, and CenterCrop(224) starts at (44, 6).
  const Preprocessing steps = preprocessing("{resize: {fit: crop, crop_share: 0.95}}", {3, 224, 224});
  BOOST_TEST((steps.frame(steps.take(Image::blank(768, 576, 1))) == box_at(-44, -6, 313, 235)));
}

BOOST_AUTO_TEST_CASE(a_large_jpeg_decoded_small_gives_nearly_the_same_input) {
  TempFolder folder;
  const auto file =
      folder.write("large.jpg", jpeg_bytes(resized(noise(40, 30, 3), 800, 600, Filter::bicubic), 6));
  for (const char* keys : {"{}", "{region: [8, 16, 408, 616], rotate: 90}", "{region: [1, 1, 402, 617]}"}) {
    const Preprocessing steps = preprocessing(keys, {3, 24, 24});
    const Picture quick = steps.read(file);
    const Picture full = steps.take(read_image(file));
    BOOST_TEST((quick.whole == Size{600, 800} && quick.region == full.region));
    BOOST_TEST(std::ranges::equal(quick.image.pixels, full.image.pixels,
                                  [](int a, int b) { return std::abs(a - b) <= 2; }),
               keys);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
