#include "data/settings.hpp"

#include <algorithm>

#include <sched.h>

#include <lamina/cores.hpp>

#include "data/augmentation.hpp"
#include "data/cifar_source.hpp"
#include "data/folder_sources.hpp"
#include "data/idx_source.hpp"
#include "data/npy_source.hpp"
#include "data/synthetic_source.hpp"
#include "data/text_file.hpp"
#include "data/yolo_source.hpp"

namespace lamina {
namespace {

/// A lone value is a file's path, unless it could only be the name of the one class.
std::vector<std::string> read_classes(Options& data) {
  const Setting* given = data.raw("classes");
  const bool names_file = given != nullptr && given->kind == Setting::Kind::scalar &&
                          (given->text.find_first_of("./") != std::string::npos ||
                           is_regular_file(std::filesystem::path(given->origin.folder) / given->text));
  if (!names_file) return data.get_or<std::vector<std::string>>("classes", {});
  return read_names(data.get<std::filesystem::path>("classes"));
}

/// Where one path holds both splits, `val` need not repeat it.
std::unique_ptr<DataSource> read_validation_source(Options& data, const Registry& registry) {
  if (!data.has("val")) return nullptr;
  Options own(*data.raw("val"), "data.val");
  const auto type = own.find<std::string>("type");
  const Setting* path = data.has("train") ? data.raw("train")->find("path") : nullptr;
  if (own.has("path") || path == nullptr || (type != "yolo" && type != "cifar"))
    return data.section("val").make(registry.data_sources);
  Setting completed = own.resolved();
  completed.set("path", *path);
  return Options(completed, "data.val").make(registry.data_sources);
}

Loading read_loading(Options& data) {
  const Loading usual;
  return {.workers = data.get_or("workers", usual.workers, {.low = 1, .high = 256}),
          .cache_bytes = data.get_or<Index>("cache_mb", usual.cache_bytes >> 20U, {.low = 0, .high = 1e9})
                         << 20U,
          .verifies = data.get_or("verify", usual.verifies),
          .skips_unreadable = data.choice("unreadable", {"skip", "stop"}, "skip") == "skip"};
}

}  // namespace

int Loading::background_threads() const {
  return workers > 0 ? workers : std::max(1, foreground_threads() / 2);
}

int Loading::foreground_threads() const {
  if (workers > 0) return workers;
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  return std::clamp(cores > 0 ? cores : usable_cores(CPU_COUNT(&allowed)), 1, 32);
}

bool DataSettings::mixes() const { return augmentation && augmentation->mixes(); }

DataSettings read_data_settings(Options& data, std::span<const ModelInput> inputs, const Registry& registry) {
  return {.preprocessing = Preprocessing(data, inputs[0].extents),
          .classes = read_classes(data),
          .train = data.has("train") ? data.section("train").make(registry.data_sources) : nullptr,
          .val = read_validation_source(data, registry),
          .augmentation = std::make_shared<Augmentation>(data.section("augment")),
          .loading = read_loading(data)};
}

void register_data_sources(Registry& registry) {
  register_cifar_source(registry);
  register_folder_sources(registry);
  register_idx_source(registry);
  register_npy_source(registry);
  register_synthetic_source(registry);
  register_yolo_source(registry);
}

}  // namespace lamina
