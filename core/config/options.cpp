#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include <fmt/core.h>

#include <lamina/options.hpp>

#include "config/spelling.hpp"

namespace lamina {
namespace {

using Kind = Setting::Kind;

std::string describe(const Setting& value) {
  if (value.kind == Kind::null) return "nothing";
  if (value.kind == Kind::list) return "a list";
  if (value.kind == Kind::map) return "a map";
  return fmt::format("{}\"{}\"", value.quoted ? "the string " : "", value.text);
}

std::string describe(const Range& range) {
  const std::string low = fmt::format("{} {}", range.excludes_low ? "above" : "at least", range.low);
  const std::string high = fmt::format("{} {}", range.excludes_high ? "below" : "at most", range.high);
  if (std::isinf(range.low) || std::isinf(range.high)) return std::isinf(range.low) ? high : low;
  return low + " and " + high;
}

bool contains(const Range& range, double number) {
  return (range.excludes_low ? number > range.low : number >= range.low) &&
         (range.excludes_high ? number < range.high : number <= range.high);
}

/// Unlike streams and strtod, from_chars ignores the locale.
template <class T>
std::optional<T> parse_number(const Setting& value) {
  if (value.kind != Kind::scalar || value.quoted) return {};
  const bool has_plus = value.text.starts_with('+') && !value.text.starts_with("+-");
  const char* first = value.text.data() + (has_plus ? 1 : 0);
  const char* last = value.text.data() + value.text.size();
  T number{};
  const auto [end, error] = std::from_chars(first, last, number);
  if (error != std::errc{} || end != last || !std::isfinite(number)) return {};
  return number;
}

/// Converts the value of one key, or the items in it.
struct Converter {
  std::string prefix;  ///< Of messages: the subject and the key.
  Range range;

  [[noreturn]] void refuse(const Setting& value, std::string_view expected) const {
    value.origin.fail(fmt::format("{} must be {}, not {}", prefix, expected, describe(value)));
  }

  void read(const Setting& value, bool& result) const {
    constexpr std::array yes = {"true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON"};
    constexpr std::array no = {"false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF"};
    result = std::ranges::count(yes, value.text) > 0;
    if (value.quoted || (!result && std::ranges::count(no, value.text) == 0)) refuse(value, "true or false");
  }

  void read(const Setting& value, double& result) const {
    const auto number = parse_number<double>(value);
    if (!number) refuse(value, "a number");
    if (!contains(range, *number)) refuse(value, describe(range));
    result = *number;
  }

  void read(const Setting& value, float& result) const {
    double wide = 0;
    read(value, wide);
    if (std::abs(wide) > std::numeric_limits<float>::max()) refuse(value, "a number that fits 32 bits");
    result = static_cast<float>(wide);
  }

  void read(const Setting& value, Index& result) const {
    constexpr double largest_exact = 0x1p53;
    auto number = parse_number<Index>(value);
    const auto real = parse_number<double>(value);
    if (!number && real && *real == std::trunc(*real) && std::abs(*real) < largest_exact) {
      number = static_cast<Index>(*real);
    }
    if (!number) refuse(value, "a whole number");
    if (!contains(range, static_cast<double>(*number))) refuse(value, describe(range));
    result = *number;
  }

  void read(const Setting& value, int& result) const {
    Index wide = 0;
    read(value, wide);
    if (!std::in_range<int>(wide)) refuse(value, "a number that fits 32 bits");
    result = static_cast<int>(wide);
  }

  void read(const Setting& value, std::string& result) const {
    if (value.kind != Kind::scalar) refuse(value, "a string");
    result = value.text;
  }

  void read(const Setting& value, std::filesystem::path& result) const {
    if (value.kind != Kind::scalar || value.text.empty()) refuse(value, "a path");
    result = std::filesystem::absolute(std::filesystem::path(value.origin.folder) / value.text);
  }

  template <class T>
  void read(const Setting& value, std::vector<T>& result) const {
    if (value.kind != Kind::list) {
      read(value, result.emplace_back());
      return;
    }
    for (const Setting& item : value.items) read(item, result.emplace_back());
  }
};

std::string about(const std::string& subject, const std::string& message) {
  return subject.empty() ? message : subject + ": " + message;
}

}  // namespace

Options::Options(Setting setting, std::string subject)
    : setting_(std::move(setting)), subject_(std::move(subject)), lone_name_(setting_.kind == Kind::scalar) {
  if (setting_.kind == Kind::list) fail_at(setting_.origin, "expected keys and values, not a list");
  if (lone_name_) {
    Setting type = setting_;
    type.key_origin = type.origin;
    setting_.text.clear();
    setting_.set("type", std::move(type));
  }
  setting_.kind = Kind::map;
}

const Setting* Options::raw(const std::string& key) {
  asked_.insert(key);
  const Setting* value = setting_.find(key);
  return value != nullptr && value->kind != Kind::null ? value : nullptr;
}

template <class T>
std::optional<T> Options::find(const std::string& key, const Range& range) {
  if (!has(key)) return {};
  Setting& value = *setting_.find(key);
  T result{};
  Converter{about(subject_, '"' + key + '"'), range}.read(value, result);
  if constexpr (std::is_same_v<T, std::filesystem::path>) value.text = result.string();
  return result;
}

template std::optional<bool> Options::find(const std::string&, const Range&);
template std::optional<int> Options::find(const std::string&, const Range&);
template std::optional<Index> Options::find(const std::string&, const Range&);
template std::optional<float> Options::find(const std::string&, const Range&);
template std::optional<double> Options::find(const std::string&, const Range&);
template std::optional<std::string> Options::find(const std::string&, const Range&);
template std::optional<std::filesystem::path> Options::find(const std::string&, const Range&);
template std::optional<std::vector<Index>> Options::find(const std::string&, const Range&);
template std::optional<std::vector<double>> Options::find(const std::string&, const Range&);
template std::optional<std::vector<std::string>> Options::find(const std::string&, const Range&);

std::string Options::choice(const std::string& key, const std::vector<std::string>& names,
                            const std::optional<std::string>& fallback) {
  if (fallback && !has(key)) return *fallback;
  auto name = get<std::string>(key);
  if (std::ranges::find(names, name) == names.end()) fail(key, unknown_name(key, name, names));
  return name;
}

Options& Options::section(const std::string& key) {
  for (Options& opened : sections_) {
    if (opened.setting_.key == key) return opened;
  }
  const Setting* value = raw(key);
  return sections_.emplace_back(value != nullptr ? *value : Setting{.origin = setting_.origin, .key = key},
                                subject_.empty() ? key : subject_ + "." + key);
}

void Options::finish() const {
  refuse_unwanted_name();
  for (const Setting& item : setting_.items) {
    if (!asked_.contains(item.key)) {
      fail_at(item.key_origin, unknown_name("option", item.key, {asked_.begin(), asked_.end()}));
    }
  }
  for (const Options& opened : sections_) opened.finish();
}

void Options::fail(const std::string& key, const std::string& message) const {
  const Setting* value = setting_.find(key);
  fail_at(value != nullptr ? value->origin : setting_.origin, message);
}

void Options::fail_missing(const std::string& key) const {
  refuse_unwanted_name();
  for (const Setting& item : setting_.items) {
    if (item.key != key && !asked_.contains(item.key) && looks_like(item.key, key)) {
      fail_at(item.key_origin, unknown_name("option", item.key, {key}));
    }
  }
  fail_at(setting_.origin, fmt::format("missing option \"{}\"", key));
}

Setting Options::resolved() const {
  Setting whole = setting_;
  for (const Options& opened : sections_) {
    Setting* written = whole.find(opened.setting_.key);
    if (written != nullptr && written->kind == Kind::map) *written = opened.resolved();
  }
  return whole;
}

void Options::refuse_unwanted_name() const {
  if (lone_name_ && !asked_.contains("type")) {
    fail_at(setting_.origin, "expected keys and values, not " + describe(setting_.items.front()));
  }
}

void Options::fail_at(const Origin& origin, const std::string& message) const {
  origin.fail(about(subject_, message));
}

}  // namespace lamina
