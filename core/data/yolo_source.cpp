#include "data/yolo_source.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include <fmt/core.h>

#include "config/keys.hpp"
#include "data/file_source.hpp"
#include "data/geometry.hpp"
#include "data/picture_files.hpp"
#include "data/text_file.hpp"
#include "formats/files.hpp"
#include "formats/yaml.hpp"

namespace lamina {
namespace {

namespace fs = std::filesystem;

constexpr Range class_counts{.low = 1, .high = 1e6};
/// How far outside the picture a coordinate may lie, as labelling tools leave it.
constexpr double leeway = 0.1;

Options read_description(const fs::path& path) {
  InputFile file(path);
  if (file.remaining() > Index{4} << 20U) file.fail("a YAML file may not be larger than 4 MiB");
  return Options(
      parse_yaml(file.read_text(file.remaining(), "the text"),
                 {.source = path.string(), .folder = path.parent_path().string(), .fault = Fault::data}));
}

std::vector<std::string> numbered_names(Options& names, Index count) {
  std::vector<std::string> all;
  all.reserve(count);
  for (Index id = 0; id < count; ++id) {
    if (!names.has(std::to_string(id))) names.fail("", fmt::format("class {} has no name", id));
    all.push_back(names.get<std::string>(std::to_string(id)));
  }
  return all;
}

/// `names` is a list, a map from numbers, or the path of a text file. `nc` alone gives classes their numbers.
std::vector<std::string> names_in(Options& description) {
  const Setting* given = description.raw("names");
  const auto count = description.find<Index>("nc", class_counts);
  std::vector<std::string> names;
  if (given == nullptr) {
    if (!count) description.fail_missing("names");
    while (std::ssize(names) < *count) names.push_back(std::to_string(names.size()));
  } else if (given->kind == Setting::Kind::map) {
    names = numbered_names(description.section("names"), std::ssize(given->items));
  } else if (given->kind == Setting::Kind::list) {
    names = description.get<std::vector<std::string>>("names");
  } else {
    names = read_names(description.get<fs::path>("names"));
  }
  if (names.empty()) description.fail("names", "\"names\" is empty");
  if (count && *count != std::ssize(names))
    description.fail("nc", fmt::format("\"nc\" is {}, but there are {} names", *count, names.size()));
  return names;
}

/// Where a description or a list means. They often name a place on the machine that wrote them, and Roboflow
/// writes "../train/images" for a folder beside it, so the path's start is dropped until one of the folders
/// has it. Its last two parts stay, which tell one split from another.
fs::path locate(std::string text, std::span<const fs::path> folders, const Origin& origin) {
  std::ranges::replace(text, '\\', '/');
  while (text.size() > 1 && text.ends_with('/')) text.pop_back();
  for (std::string_view rest = text; true; rest.remove_prefix(rest.find('/') + 1)) {
    for (const fs::path& folder : folders) {
      std::error_code unreadable;
      if (fs::path place = (folder / rest).lexically_normal(); fs::exists(place, unreadable)) return place;
    }
    if (std::ranges::count(rest, '/') < 2)
      origin.fail(fmt::format("{} does not exist", (folders[0] / text).string()));
  }
}

/// `folders` are those that the description's paths may start from.
std::vector<std::string> pictures_of(Setting entry, std::vector<fs::path> folders) {
  if (entry.kind != Setting::Kind::scalar)
    entry.origin.fail("expected a folder, or a file that lists pictures");
  // A set of the same layout may lie above this one, so Roboflow's meaning comes first.
  if (entry.text.starts_with("../") && folders.size() == 1 && fs::exists(folders[0] / entry.text.substr(3)))
    entry.text.erase(0, 3);
  const fs::path place = locate(entry.text, folders, entry.origin);
  if (fs::is_directory(place)) return require_pictures_below(place);
  folders.insert(folders.begin(), place.parent_path());
  std::vector<std::string> files;
  for (const TextLine& line : read_lines(place)) {
    files.push_back(
        locate(std::string(line.text), folders,
               {.source = fmt::format("{}:{}", place.string(), line.number), .fault = Fault::data}));
  }
  return files;
}

/// Under "labels" in the place of the last folder called "images", or else beside the picture.
std::optional<fs::path> find_labels(const std::string& picture) {
  constexpr std::string_view images = "/images/";
  const fs::path beside = fs::path(picture).replace_extension(".txt");
  std::string apart = beside.string();
  if (const std::size_t at = apart.rfind(images); at != std::string::npos)
    apart.replace(at, images.size(), "/labels/");
  if (fs::exists(apart)) return apart;
  return fs::exists(beside) ? std::optional(beside) : std::nullopt;
}

std::vector<double> numbers_in(std::string_view text, const Origin& origin) {
  std::vector<double> numbers;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find_first_of(" \t"));
    const char* const last = std::to_address(word.end());
    const auto [end, error] = std::from_chars(std::to_address(word.begin()), last, numbers.emplace_back());
    if (error != std::errc{} || end != last || !std::isfinite(numbers.back()))
      origin.fail(fmt::format("\"{:.40}\" is not a number", word));
    text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t", word.size())));
  }
  return numbers;
}

/// A centre and a size, or the corners of an outline.
Box box_of(std::span<const double> at) {
  if (at.size() == 4) return box_at(at[0] - at[2] / 2, at[1] - at[3] / 2, at[2], at[3]);
  Box box{at[0], at[1], at[0], at[1]};
  for (std::size_t i = 2; i < at.size(); i += 2) {
    box = {std::min(box.left, at[i]), std::min(box.top, at[i + 1]), std::max(box.right, at[i]),
           std::max(box.bottom, at[i + 1])};
  }
  return box;
}

/// Five numbers an object, as `TargetKind::boxes` has them. A line that repeats counts once.
std::vector<float> read_labels(const fs::path& file, Index classes, bool has_keypoints) {
  std::vector<float> objects;
  std::set<std::vector<double>> seen;
  for (const TextLine& line : read_lines(file)) {
    const Origin origin{.source = fmt::format("{}:{}", file.string(), line.number), .fault = Fault::data};
    std::vector<double> numbers = numbers_in(line.text, origin);
    // They follow the box, and would pass for an outline.
    if (has_keypoints && numbers.size() > 5) numbers.resize(5);
    if (numbers.size() < 5 || numbers.size() % 2 == 0) {
      origin.fail(
          fmt::format("expected a class, x, y, width and height, but found {} numbers", numbers.size()));
    }
    const double id = numbers[0];
    if (id < 0 || id >= static_cast<double>(classes) || id != std::floor(id))
      origin.fail(fmt::format("the class is {:g}, but the classes run from 0 to {}", id, classes - 1));
    const auto coordinates = std::span(numbers).subspan(1);
    for (const double value : coordinates) {
      if (value < -leeway || value > 1 + leeway)
        origin.fail(fmt::format("{:g} is no share of the picture; coordinates run from 0 to 1", value));
    }
    const Box box = intersection(box_of(coordinates), {0, 0, 1, 1});
    if (!seen.insert(numbers).second) continue;
    for (const double value : {id, box.left, box.top, box.right, box.bottom})
      objects.push_back(static_cast<float>(value));
  }
  return objects;
}

class YoloSource final : public FileSource {
 public:
  explicit YoloSource(Options& options) : path_(options.get<fs::path>("path")) {
    if (options.has("split")) split_ = options.choice("split", {"train", "val", "test"});
  }

  [[nodiscard]] std::vector<std::string> class_names() const override {
    Options description = read_description(path_);
    return names_in(description);
  }

  void open(const SampleForm& form) override {
    require_task(form, TargetKind::boxes, "yolo", "detect");
    Options description = read_description(path_);
    std::string split = split_.value_or(form.validates ? "val" : "train");
    if (split == "val" && !description.has("val") && description.has("valid")) split = "valid";
    if (!description.has(split)) description.fail(split, fmt::format("it has no \"{}\" pictures", split));
    files_.clear();
    std::vector folders = {path_.parent_path()};
    if (const auto root = description.find<fs::path>("path")) folders.insert(folders.begin(), *root);
    for (const Setting& entry : items_of(description, split)) {
      std::ranges::move(pictures_of(entry, folders), std::back_inserter(files_));
    }
    read_all_labels(description, split);
  }

  void read(Index index, Sample& sample) const override {
    sample.target = HostTensor::from({std::ssize(objects_[index]) / 5, 5}, objects_[index]);
  }

 private:
  void read_all_labels(Options& description, const std::string& split) {
    const Index classes = std::ssize(names_in(description));
    objects_.assign(files_.size(), {});
    Index unlabelled = 0;
    for (Index i = 0; i < size(); ++i) {
      const std::optional<fs::path> labels = find_labels(files_[i]);
      if (labels) objects_[i] = read_labels(*labels, classes, description.has("kpt_shape"));
      unlabelled += labels ? 0 : 1;
    }
    if (unlabelled == 0) return;
    if (unlabelled == size()) {
      throw Error(Fault::data,
                  fmt::format("{}: no {} picture has a label file; those of images/NAME.jpg are in "
                              "labels/NAME.txt, or beside it",
                              path_.string(), split));
    }
    notes_.push_back(
        fmt::format("{}: {} of {} {} pictures have no label file, and count as having no objects",
                    path_.string(), unlabelled, size(), split));
  }

  fs::path path_;
  std::optional<std::string> split_;
  std::vector<std::vector<float>> objects_;
};

}  // namespace

void register_yolo_source(Registry& registry) { registry.data_sources.add("yolo", factory<YoloSource>()); }

bool is_yolo_description(const fs::path& file) {
  Options description = read_description(file);
  return description.has("names") || description.has("nc");
}

}  // namespace lamina
