#include "tasks/detect/anchors.hpp"

#include <numeric>

#include <fmt/core.h>

#include "config/keys.hpp"

namespace lamina {
namespace {

/// Of an option that is a list of lists of numbers.
template <class T>
std::vector<std::vector<T>> read_rows(Options& task, const std::string& key, const Range& range) {
  std::vector<std::vector<T>> rows;
  for (const Setting& item : items_of(task, key)) {
    if (item.kind != Setting::Kind::list || item.items.empty()) {
      item.origin.fail(fmt::format("task: \"{}\" must be a list of lists, as in [[1, 2], [3, 4]]", key));
    }
    Setting row = Setting::map();
    row.set(key, item);
    rows.push_back(Options(row, "task").get<std::vector<T>>(key, range));
  }
  return rows;
}

std::vector<Anchor> read_anchors(Options& task) {
  std::vector<Anchor> anchors;
  for (const std::vector<double>& sides : read_rows<double>(task, "anchors", positive)) {
    if (sides.size() != 2) task.fail("anchors", "each anchor is a width and a height, as in [10, 14]");
    anchors.push_back({sides[0], sides[1]});
  }
  if (anchors.empty()) task.fail_missing("anchors");
  return anchors;
}

}  // namespace

std::vector<AnchorMap> read_anchor_maps(Options& task) {
  const std::vector<Anchor> anchors = read_anchors(task);
  auto masks = read_rows<Index>(task, "masks", {.low = 0, .high = static_cast<double>(anchors.size() - 1)});
  if (masks.empty()) {
    Shape& all = masks.emplace_back(anchors.size());
    std::iota(all.begin(), all.end(), 0);
  }
  auto reaches = task.get_or<std::vector<double>>("scale_x_y", {1}, positive);
  if (reaches.size() == 1) reaches.resize(masks.size(), reaches[0]);
  if (reaches.size() != masks.size())
    task.fail("scale_x_y", "\"scale_x_y\" needs one number, or one for each mask");

  std::vector<AnchorMap> maps(masks.size());
  for (std::size_t i = 0; i < maps.size(); ++i) {
    maps[i].reach = reaches[i];
    maps[i].bounds_sizes = task.get_or("new_coords", false);
    for (const Index anchor : masks[i]) maps[i].anchors.push_back(anchors[anchor]);
  }
  return maps;
}

}  // namespace lamina
