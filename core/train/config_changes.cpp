#include "train/config_changes.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "config/keys.hpp"

namespace lamina {
namespace {

bool is_among(const std::string& key, std::initializer_list<std::string_view> keys) {
  return std::ranges::count(keys, key) > 0;
}

void gather(const Setting& setting, const std::string& key, RunSettings& values) {
  if (is_among(key, {"backends", "data.cache_mb", "data.unreadable", "data.verify", "data.workers",
                     "distributed.bucket_kb", "distributed.communicator", "distributed.timeout",
                     "distributed.wire", "train.checkpoint_minutes", "train.log_every"}))
    return;
  // These learn the same, and from the same checkpoints.
  if (key == "distributed.strategy" && is_among(setting.text, {"allreduce", "sharded"})) return;
  if (setting.kind == Setting::Kind::scalar && !setting.text.starts_with('/')) values[key] = setting.text;
  for (std::size_t i = 0; i < setting.items.size(); ++i) {
    const Setting& item = setting.items[i];
    const std::string part = setting.kind == Setting::Kind::list ? std::to_string(i) : item.key;
    const std::string longer = key.empty() ? part : fmt::format("{}.{}", key, part);
    // A lone name and a `type` mean the same.
    gather(item, part == "type" ? key : longer, values);
  }
}

/// A setting that shapes the rest of the run may change only on purpose. An override that was given at the
/// start and is now forgotten looks like a change in the file.
bool may_change(const std::string& key, const std::string& before, const std::string& now,
                const Setting& config) {
  const auto overridden = [&](const std::vector<std::string>& path) {
    return get_key(config, path).origin.source.starts_with("argument");
  };
  if (is_among(key, {"train.epochs", "train.steps"})) {
    const bool grows = !before.empty() && !now.empty() && std::stod(now) > std::stod(before);
    return grows || overridden({"train", "epochs"}) || overridden({"train", "steps"});
  }
  if (key == "train.optimizer.lr") return overridden({"train", "optimizer", "lr"});
  return is_among(key, {"train.clip_norm", "train.clip_value"}) &&
         overridden({"train", key.substr(key.find('.') + 1)});
}

std::string shown(const std::string& value) { return value.empty() ? "unset" : value; }

}  // namespace

RunSettings run_settings(const Setting& config) {
  RunSettings values;
  gather(config, "", values);
  return values;
}

std::vector<std::string> check_changes(RunSettings before, const Setting& config, const std::string& advice) {
  RunSettings now = run_settings(config);
  for (const auto& entry : before) now.try_emplace(entry.first);
  std::vector<std::string> taken;
  std::vector<std::string> refused;
  for (const auto& [key, value] : now) {
    const std::string& old = before[key];
    if (old == value) continue;
    (may_change(key, old, value, config) ? taken : refused)
        .push_back(fmt::format("{} was {}, and is now {}", key, shown(old), shown(value)));
  }
  if (refused.empty()) return taken;
  refused.resize(std::min<std::size_t>(refused.size(), 10));
  throw Error(Fault::usage, fmt::format("the config is not the one that the run started with:\n  {}\n{}",
                                        fmt::join(refused, "\n  "), advice));
}

}  // namespace lamina
