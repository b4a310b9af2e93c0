#include "data/folder_sources.hpp"

#include <algorithm>
#include <array>

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/core.h>

#include <lamina/options.hpp>

#include "data/file_source.hpp"
#include "data/picture_files.hpp"

namespace lamina {
namespace {

namespace fs = std::filesystem;

constexpr const char* no_classes = "it has no class folders with pictures in them";

bool is_folder(const fs::directory_entry& entry) {
  std::error_code broken_link;
  return entry.is_directory(broken_link);
}

bool names_split(const std::string& name) {
  constexpr std::array names = {"test", "testing", "train", "training", "val", "valid", "validation"};
  return std::ranges::count(names, boost::to_lower_copy(name)) > 0;
}

/// Each folder that holds pictures, at any depth, is a class.
class ImageFolder final : public FileSource {
 public:
  explicit ImageFolder(Options& options) : root_(options.get<fs::path>("path")) {}

  [[nodiscard]] std::vector<std::string> class_names() const override {
    std::vector<std::string> names;
    for (const fs::directory_entry& entry : entries_of(root_)) {
      if (is_folder(entry) && !pictures_below(entry, 1).empty()) names.push_back(entry.path().filename());
    }
    if (names.empty()) fail(no_classes);
    if (names.size() > 1 && std::ranges::all_of(names, names_split)) {
      fail(fmt::format("its folders are splits, not classes; give one of them, such as {}",
                       (root_ / names.back()).string()));
    }
    return names;
  }

  void open(const SampleForm& form) override {
    require_task(form, TargetKind::label, "a folder of class folders", "classify");
    files_.clear();
    class_ends_.clear();
    Index loose = 0;
    for (const fs::directory_entry& entry : entries_of(root_)) {
      if (is_folder(entry)) {
        add_class(entry);
      } else if (counts_as_picture(entry)) {
        ++loose;
      }
    }
    if (files_.empty()) fail(no_classes);
    if (class_ends_.size() == 1 && !form.validates) {
      fail(fmt::format(
          "it has only one class folder, and training needs two. If the classes lie deeper, give {}",
          (root_ / class_names()[0]).string()));
    }
    if (loose > 0)
      notes_.push_back(
          fmt::format("{}: pictures in no class folder are left out: {}", root_.string(), loose));
  }

  void read(Index index, Sample& sample) const override {
    const auto label = std::ranges::upper_bound(class_ends_, index) - class_ends_.begin();
    sample.target = HostTensor::filled({}, static_cast<double>(label), DType::i32);
  }

 private:
  void add_class(const fs::path& folder) {
    std::vector<std::string> pictures = pictures_below(folder, every_picture, [&](const fs::path& link) {
      notes_.push_back(link.string() + " is left out, as it is a link to a folder");
    });
    if (pictures.empty()) {
      notes_.push_back(folder.string() + " holds no pictures, so it is no class");
      return;
    }
    std::ranges::move(pictures, std::back_inserter(files_));
    class_ends_.push_back(size());
  }

  [[noreturn]] void fail(const std::string& message) const {
    throw Error(Fault::data, fmt::format("{}: {}", root_.string(), message));
  }

  fs::path root_;
  std::vector<Index> class_ends_;  ///< For each class, the index after its last file.
};

/// The pictures in a folder are the targets.
class SuperResolution final : public FileSource {
 public:
  explicit SuperResolution(Options& options)
      : root_(options.get<fs::path>("path")),
        patches_(options.find<Index>("patches", {.low = 1, .high = 1e8})) {}

  void open(const SampleForm& form) override {
    require_task(form, TargetKind::picture, "super_resolution", "restore");
    if (form.target.scale * form.target.enlargement == 1) {
      throw Error(
          Fault::usage,
          "the model keeps a picture's size, so say how many times bicubic enlarges its input first, as "
          "in task.enlarge=2");
    }
    files_ = require_pictures_below(root_);
  }

  void read(Index /*index*/, Sample& /*sample*/) const override {}
  [[nodiscard]] std::optional<Index> samples_per_epoch() const override { return patches_; }

 private:
  fs::path root_;
  std::optional<Index> patches_;
};

}  // namespace

void register_folder_sources(Registry& registry) {
  registry.data_sources.add("image_folder", factory<ImageFolder>());
  registry.data_sources.add("super_resolution", factory<SuperResolution>());
}

}  // namespace lamina
