#include "formats/config_file.hpp"

#include <algorithm>
#include <charconv>
#include <sstream>

#include <fmt/core.h>

#include <lamina/options.hpp>

#include "config/budget.hpp"
#include "config/installation.hpp"
#include "formats/files.hpp"
#include "formats/yaml.hpp"

namespace lamina {
namespace {

namespace fs = std::filesystem;
using Kind = Setting::Kind;

constexpr Index largest_file_mebibytes = 4;
constexpr int most_files = 100;

/// A run's length is one setting with two names. Steps have precedence within a file, so those of a lower
/// layer must make way for the epochs of a higher one.
void make_way_for_epochs(Setting& train, const Setting* epochs) {
  if (epochs != nullptr && epochs->kind != Kind::null) train.erase("steps");
}

Setting parse_file(const fs::path& path) {
  InputFile file(path, Fault::usage);
  if (file.remaining() > largest_file_mebibytes << 20U) {
    file.fail(fmt::format("a config may not be larger than {} MiB", largest_file_mebibytes));
  }
  Setting config = parse_yaml(file.read_text(file.remaining(), "the config"),
                              {.source = path.string(), .folder = path.parent_path().string()});
  if (config.kind == Kind::null) file.fail("the config is empty");
  if (config.kind != Kind::map) config.origin.fail("a config must consist of keys and values");
  return config;
}

class Loader {
 public:
  Setting load(const fs::path& path) {
    Setting config = parse_file(path);
    budget_.spend(config, config.origin);
    const Setting* include = config.find("include");
    if (include == nullptr) return config;

    including_.push_back(fs::canonical(path));
    Setting merged;
    for (const Setting& name : include->kind == Kind::list ? include->items : std::vector{*include}) {
      lay_over(merged, load(included_path(name)));
    }
    including_.pop_back();
    config.erase("include");
    lay_over(merged, std::move(config));
    return merged;
  }

 private:
  fs::path included_path(const Setting& name) {
    if (name.kind != Kind::scalar) name.origin.fail("\"include\" must be a path or a list of paths");
    fs::path path = own_or_shipped(name.text, name.origin.folder);
    std::error_code error;
    const fs::path identity = fs::canonical(path, error);
    if (error) name.origin.fail(fmt::format("cannot include {}: {}", path.string(), error.message()));
    if (std::ranges::find(including_, identity) != including_.end()) {
      name.origin.fail(fmt::format("{} includes itself", path.string()));
    }
    if (++files_ > most_files) name.origin.fail(fmt::format("more than {} includes", most_files));
    return path;
  }

  std::vector<fs::path> including_;
  int files_ = 0;
  Budget budget_;
};

/// An argument has no lines to point at.
void forget_lines(Setting& setting) {
  setting.origin.line = 0;
  setting.key_origin = setting.origin;
  for (Setting& item : setting.items) forget_lines(item);
}

/// The item that one part of a dotted key names. A map gains it if need be.
Setting& step_into(Setting& parent, const std::string& part, const Origin& origin) {
  if (parent.kind == Kind::list) {
    std::size_t position = 0;
    const auto [end, error] = std::from_chars(part.data(), part.data() + part.size(), position);
    if (error != std::errc{} || end != part.data() + part.size() || position >= parent.items.size()) {
      origin.fail(fmt::format("\"{}\" is no position in a list of {}", part, parent.items.size()));
    }
    return parent.items[position];
  }
  if (parent.kind == Kind::scalar) parent.items = Options(parent).resolved().items;
  parent.kind = Kind::map;
  Setting* existing = parent.find(part);
  return existing != nullptr ? *existing : parent.set(part, {.origin = origin, .key_origin = origin});
}

}  // namespace

void lay_over(Setting& base, Setting top) {
  const Setting* base_type = base.find("type");
  const Setting* top_type = top.find("type");
  if (base.kind != Kind::map || top.kind != Kind::map ||
      (base_type != nullptr && top_type != nullptr && base_type->text != top_type->text)) {
    base = std::move(top);
    return;
  }
  base.origin = top.origin;
  if (top.key == "train") make_way_for_epochs(base, top.find("epochs"));
  for (Setting& item : top.items) {
    if (Setting* below = base.find(item.key)) {
      lay_over(*below, std::move(item));
    } else {
      base.items.push_back(std::move(item));
    }
  }
}

Setting load_config(const fs::path& file, const std::vector<std::string>& overrides) {
  Setting config = Loader().load(own_or_shipped(file));
  for (const std::string& assignment : overrides) apply_override(config, assignment);
  return config;
}

void apply_override(Setting& config, const std::string& assignment) {
  const Origin origin{.source = fmt::format("argument \"{}\"", assignment)};
  const std::size_t equals = assignment.find('=');
  if (equals == std::string::npos || equals == 0) origin.fail("expected KEY=VALUE, as in train.epochs=1");
  Setting value = parse_yaml(assignment.substr(equals + 1), origin);
  forget_lines(value);
  const std::string key = assignment.substr(0, equals);
  Budget().spend(value, origin, static_cast<std::size_t>(std::ranges::count(key, '.')));

  if (Setting* train = config.find("train"); train != nullptr && key == "train.epochs") {
    make_way_for_epochs(*train, &value);
  }
  Setting* target = &config;
  std::istringstream parts(key);
  for (std::string part; std::getline(parts, part, '.');) target = &step_into(*target, part, origin);
  value.key = target->key;
  lay_over(*target, std::move(value));
}

}  // namespace lamina
