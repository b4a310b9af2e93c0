#include "data/idx_source.hpp"

#include <algorithm>

#include "data/idx_file.hpp"
#include "data/table.hpp"

namespace lamina {
namespace {

Table read_idx_table(const std::filesystem::path& path) { return {path, read_idx(path)}; }

std::unique_ptr<DataSource> make_idx_source(Options& options) {
  const auto images = options.get<std::filesystem::path>("images");
  return std::make_unique<TableSource>(std::vector{images}, options.get<std::filesystem::path>("labels"),
                                       read_idx_table);
}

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

void register_idx_source(Registry& registry) { registry.data_sources.add("idx", make_idx_source); }

bool holds_idx_files(const std::filesystem::path& folder) { return !idx_pairs(folder).empty(); }

Setting find_idx_source(const std::filesystem::path& folder) {
  const std::vector<IdxPair> pairs = idx_pairs(folder);
  const auto pair = pairs.size() == 1 ? pairs.begin() : std::ranges::find_if(pairs, &IdxPair::for_testing);
  if (pair == pairs.end()) {
    throw Error(Fault::data,
                folder.string() +
                    ": found no IDX files to score on; expected class folders of pictures, or a pair such as "
                    "t10k-images-idx3-ubyte.gz and t10k-labels-idx1-ubyte.gz");
  }
  Setting source = Setting::map();
  source.set("type", Setting::string("idx"));
  source.set("images", Setting::string(pair->images.string()));
  source.set("labels", Setting::string(pair->labels.string()));
  return source;
}

}  // namespace lamina
