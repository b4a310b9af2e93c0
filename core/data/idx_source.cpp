#include "data/idx_source.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <lamina/data_source.hpp>

#include "data/idx_file.hpp"

namespace lamina {
namespace {

/// An IDX file whose first axis counts samples.
struct IdxTable {
  std::filesystem::path path;
  HostTensor tensor;

  [[nodiscard]] Index rows() const { return tensor.shape[0]; }
  [[nodiscard]] Shape row_shape() const { return {tensor.shape.begin() + 1, tensor.shape.end()}; }

  [[noreturn]] void fail(const std::string& message) const {
    throw Error(Fault::data, fmt::format("{}: {}", path.string(), message));
  }

  void load() {
    tensor = read_idx(path);
    if (rows() == 0) fail("it holds no samples");
    if (tensor.dtype != DType::f32) return;
    const auto values = tensor.values();
    const auto bad = std::ranges::find_if(values, [](float value) { return !std::isfinite(value); });
    if (bad != values.end()) {
      fail(fmt::format("sample {} holds {}", (bad - values.begin()) / element_count(row_shape()), *bad));
    }
  }

  void copy_row(Index row, const Shape& shape, HostTensor& target) const {
    const Index bytes = std::ssize(tensor.bytes) / rows();
    target.dtype = tensor.dtype;
    target.shape = shape;
    target.bytes.assign(tensor.bytes.begin() + row * bytes, tensor.bytes.begin() + (row + 1) * bytes);
  }
};

class IdxSource final : public DataSource {
 public:
  explicit IdxSource(Options& options)
      : images_{options.get<std::filesystem::path>("images")},
        labels_{options.get<std::filesystem::path>("labels")} {}

  void open(const SampleForm& form) override {
    images_.load();
    labels_.load();
    input_shape_ = form.input;
    target_shape_ = labels_.row_shape();
    check_images();
    check_labels(form);
  }

  [[nodiscard]] Index size() const override { return images_.rows(); }

  void read(Index index, Sample& sample) const override {
    images_.copy_row(index, input_shape_, sample.input);
    labels_.copy_row(index, target_shape_, sample.target);
  }

 private:
  void check_images() const {
    // Files of grey images leave out the channel axis.
    Shape shape = images_.row_shape();
    if (shape.size() < input_shape_.size()) shape.insert(shape.begin(), 1);
    if (shape != input_shape_) {
      images_.fail(fmt::format("its samples have shape {}, but the model takes {}",
                               shape_text(images_.row_shape()), shape_text(input_shape_)));
    }
  }

  void check_labels(const SampleForm& form) const {
    if (labels_.rows() != images_.rows()) {
      labels_.fail(fmt::format("it has {} labels, but {} has {} samples", labels_.rows(),
                               images_.path.string(), images_.rows()));
    }
    if (element_count(target_shape_) != form.target.size) {
      labels_.fail(fmt::format("it has {} values for each sample, but the model needs {}",
                               element_count(target_shape_), form.target.size));
    }
    if (form.target.classes == 0) return;
    for (Index row = 0; row < labels_.rows(); ++row) {
      const double label = labels_.tensor.at(row);
      if (label < 0 || label >= static_cast<double>(form.target.classes) || label != std::floor(label)) {
        labels_.fail(fmt::format("sample {} has label {}, but the model's classes run from 0 to {}", row,
                                 label, form.target.classes - 1));
      }
    }
  }

  IdxTable images_;
  IdxTable labels_;
  Shape input_shape_;
  Shape target_shape_;
};

struct IdxPair {
  std::filesystem::path images;
  std::filesystem::path labels;

  [[nodiscard]] bool for_testing() const {
    const std::string name = images.filename().string();
    return name.find("t10k") != std::string::npos || name.find("test") != std::string::npos ||
           name.starts_with("val");
  }
};

/// Pairs each NAME-images-idx3-ubyte with the NAME-labels-idx1-ubyte beside it, in order of name.
std::vector<IdxPair> idx_pairs(const std::filesystem::path& folder) {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    names.push_back(entry.path().filename().string());
  }
  std::ranges::sort(names);

  std::vector<IdxPair> pairs;
  for (const std::string& name : names) {
    const std::size_t end = name.rfind("images");
    if (end == std::string::npos || name.find("idx", end) == std::string::npos) continue;
    const std::string start = name.substr(0, end) + "labels";
    const auto labels =
        std::ranges::find_if(names, [&](const auto& other) { return other.starts_with(start); });
    if (labels != names.end()) pairs.push_back({folder / name, folder / *labels});
  }
  return pairs;
}

}  // namespace

void register_idx_source(Registry& registry) { registry.data_sources.add("idx", factory<IdxSource>()); }

Setting find_idx_source(const std::filesystem::path& folder) {
  const std::vector<IdxPair> pairs = idx_pairs(folder);
  const auto pair = pairs.size() == 1 ? pairs.begin() : std::ranges::find_if(pairs, &IdxPair::for_testing);
  if (pair == pairs.end()) {
    throw Error(Fault::data, folder.string() +
                                 ": found no IDX files to score on; expected a pair such as "
                                 "t10k-images-idx3-ubyte.gz and t10k-labels-idx1-ubyte.gz");
  }
  Setting source = Setting::map();
  source.set("type", Setting::string("idx"));
  source.set("images", Setting::string(pair->images.string()));
  source.set("labels", Setting::string(pair->labels.string()));
  return source;
}

}  // namespace lamina
