#include "train/config_changes.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

namespace lamina {
namespace {

using Leaves = std::map<std::string, Setting>;

void gather(const Setting& setting, const std::string& key, Leaves& leaves) {
  if (setting.kind == Setting::Kind::scalar) leaves[key] = setting;
  for (std::size_t i = 0; i < setting.items.size(); ++i) {
    const Setting& item = setting.items[i];
    const std::string part = setting.kind == Setting::Kind::list ? std::to_string(i) : item.key;
    // A lone name and a `type` mean the same.
    if (part == "type") {
      gather(item, key, leaves);
    } else {
      gather(item, key.empty() ? part : fmt::format("{}.{}", key, part), leaves);
    }
  }
}

bool is_among(const std::string& key, std::initializer_list<std::string_view> sections) {
  return std::ranges::any_of(sections, [&](std::string_view section) {
    return key == section || key.starts_with(fmt::format("{}.", section));
  });
}

/// A setting that shapes the rest of the run may change only on purpose. An override that was given at the
/// start and is now forgotten looks like a change in the file.
bool may_change(const std::string& key, const Setting& before, const Setting& now) {
  if (is_among(key, {"backends", "data.cache_mb", "data.unreadable", "data.verify", "data.workers",
                     "model.weights", "train.checkpoint_minutes", "train.log_every"}))
    return true;
  // Files may move. The samples have a check of their own.
  if (before.text.starts_with('/') && now.text.starts_with('/')) return true;
  const bool overridden = now.origin.source.starts_with("argument");
  if (is_among(key, {"train.epochs", "train.steps"})) {
    return overridden ||
           (!before.text.empty() && !now.text.empty() && std::stod(now.text) > std::stod(before.text));
  }
  return overridden && is_among(key, {"train.clip_norm", "train.clip_value", "train.optimizer.lr"});
}

std::string shown(const Setting& value) { return value.kind == Setting::Kind::null ? "unset" : value.text; }

}  // namespace

std::vector<std::string> check_changes(const Setting& before, const Setting& now) {
  Leaves old_leaves;
  Leaves new_leaves;
  gather(before, "", old_leaves);
  gather(now, "", new_leaves);
  // An override of the epochs removes the steps.
  if (new_leaves["train.epochs"].origin.source.starts_with("argument") &&
      !new_leaves.contains("train.steps")) {
    new_leaves["train.steps"].origin = new_leaves["train.epochs"].origin;
  }
  for (const auto& entry : old_leaves) new_leaves.try_emplace(entry.first);

  std::vector<std::string> taken;
  std::vector<std::string> refused;
  for (const auto& [key, value] : new_leaves) {
    const Setting& old = old_leaves[key];
    if (old.text == value.text) continue;
    (may_change(key, old, value) ? taken : refused)
        .push_back(fmt::format("{} was {}, and is now {}", key, shown(old), shown(value)));
  }
  if (refused.empty()) return taken;
  refused.resize(std::min<std::size_t>(refused.size(), 10));
  throw Error(Fault::usage, fmt::format("the config is not the one that the run started with:\n  {}\nTo go "
                                        "on as before: lamina train {} --resume",
                                        fmt::join(refused, "\n  "), before.origin.source));
}

}  // namespace lamina
