#include "data/cifar_source.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "data/file_source.hpp"
#include "data/picture_files.hpp"
#include "data/text_file.hpp"
#include "formats/files.hpp"

namespace lamina {
namespace {

namespace fs = std::filesystem;

constexpr Index side = 32;
constexpr Index picture_bytes = 3 * side * side;

bool is_cifar10(const fs::path& folder) {
  return fs::exists(folder / "test_batch.bin") || fs::exists(folder / "data_batch_1.bin");
}

/// A record is a label and three planes of pixels. CIFAR-100's has a coarse label and then a fine one.
class CifarSource final : public DataSource {
 public:
  explicit CifarSource(Options& options)
      : folder_(options.get<fs::path>("path")),
        labels_(options.choice("labels", {"fine", "coarse"}, "fine")) {
    if (options.has("split")) tests_ = options.choice("split", {"train", "test"}) == "test";
  }

  [[nodiscard]] std::vector<std::string> class_names() const override {
    const fs::path file = folder_ / (is_cifar10(folder_) ? "batches.meta.txt" : labels_ + "_label_names.txt");
    return fs::exists(file) ? read_names(file) : std::vector<std::string>();
  }

  void open(const SampleForm& form) override {
    require_task(form, TargetKind::label, "cifar", "classify");
    const bool has_ten = is_cifar10(folder_);
    record_bytes_ = picture_bytes + (has_ten ? 1 : 2);
    label_offset_ = has_ten || labels_ == "coarse" ? 0 : 1;
    const char* const training_prefix = has_ten ? "data_batch_" : "train";
    const std::string prefix = tests_.value_or(form.validates) ? "test" : training_prefix;
    records_.clear();
    for (const fs::path& file : entries_of(folder_)) {
      if (file.filename().string().starts_with(prefix) && file.extension() == ".bin")
        append(file, form.target.classes);
    }
    if (records_.empty()) {
      throw Error(Fault::data, fmt::format("{}: it holds no {}*.bin; the binary version of CIFAR is needed",
                                           folder_.string(), prefix));
    }
  }

  [[nodiscard]] Index size() const override { return std::ssize(records_) / record_bytes_; }

  void read(Index index, Sample& sample) const override {
    const auto record = std::span(records_).subspan(index * record_bytes_, record_bytes_);
    sample.input = {DType::u8, {3, side, side}, {record.end() - picture_bytes, record.end()}};
    sample.target = {DType::u8, {}, {record[label_offset_]}};
  }

 private:
  void append(const fs::path& path, Index classes) {
    InputFile file(path);
    if (file.remaining() == 0 || file.remaining() % record_bytes_ != 0)
      file.fail(fmt::format("its {} bytes are no whole number of {}-byte records", file.remaining(),
                            record_bytes_));
    const std::vector<std::byte> bytes = file.read_bytes(file.remaining(), "the records");
    for (Index at = 0; at < std::ssize(bytes); at += record_bytes_) {
      const auto label = std::to_integer<Index>(bytes[at + label_offset_]);
      if (label < classes) continue;
      file.fail(fmt::format("sample {} has label {}, but the model's classes run from 0 to {}",
                            at / record_bytes_, label, classes - 1));
    }
    records_.insert(records_.end(), bytes.begin(), bytes.end());
  }

  fs::path folder_;
  std::string labels_;
  std::optional<bool> tests_;
  Index record_bytes_ = picture_bytes;
  Index label_offset_ = 0;
  std::vector<std::byte> records_;
};

}  // namespace

void register_cifar_source(Registry& registry) { registry.data_sources.add("cifar", factory<CifarSource>()); }

bool holds_cifar_batches(const fs::path& folder) {
  return is_cifar10(folder) || fs::exists(folder / "test.bin");
}

}  // namespace lamina
