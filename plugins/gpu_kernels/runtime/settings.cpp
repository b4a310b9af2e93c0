#include "runtime/settings.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstdlib>

#include <fmt/format.h>

#include <lamina/error.hpp>

namespace lamina::gpu {
namespace {

/// In the order of their enumerators.
using Names = std::array<std::string_view, 3>;
constexpr Names scope_names = {"none", "large", "all"};
constexpr Names style_names = {"serial", "direct", "shared"};

struct Limit {
  std::string_view key;
  Index Settings::* member;
  std::string_view wanted = "a whole number above 0";
  bool (*allows)(Index) = [](Index) { return true; };
};

constexpr std::array limits = {
    Limit{"lanes", &Settings::lanes, "4, 8 or 16", [](Index n) { return n == 4 || n == 8 || n == 16; }},
    Limit{"group_size", &Settings::group_size, "a power of two",
          [](Index n) { return std::has_single_bit(static_cast<std::uint64_t>(n)); }},
    Limit{"bindings", &Settings::bindings, "a whole number of at least 4", [](Index n) { return n >= 4; }},
    Limit{"tensor_bytes", &Settings::tensor_bytes},
    Limit{"loop_turns", &Settings::loop_turns},
    Limit{"total_bytes", &Settings::total_bytes},
    Limit{"buffer_bytes", &Settings::buffer_bytes},
    Limit{"samplers", &Settings::samplers, "a whole number of at least 8", [](Index n) { return n >= 8; }},
    Limit{"texture_side", &Settings::texture_side},
    Limit{"uniforms", &Settings::uniforms, "a whole number of at least 32", [](Index n) { return n >= 32; }},
    Limit{"fetches", &Settings::fetches, "a whole number of at least 32", [](Index n) { return n >= 32; }},
    Limit{"target_bits", &Settings::target_bits, "8 or 16", [](Index n) { return n == 8 || n == 16; }}};

[[noreturn]] void refuse(std::string_view key, std::string_view value, std::string_view wanted) {
  throw Error(Fault::usage, fmt::format("LAMINA_GPU: {} must be {}, not \"{}\"", key, wanted, value));
}

template <class Enum>
Enum parse_choice(std::string_view key, std::string_view value, const Names& names) {
  const auto position = std::ranges::find(names, value) - names.begin();
  if (position == std::ssize(names)) refuse(key, value, fmt::format("one of {}", fmt::join(names, ", ")));
  return static_cast<Enum>(position);
}

void set_limit(Settings& settings, std::string_view key, std::string_view value) {
  const auto* limit = std::ranges::find(limits, key, &Limit::key);
  if (limit == limits.end()) {
    std::string keys = "bake, tune, style";
    for (const Limit& other : limits) keys += fmt::format(", {}", other.key);
    throw Error(Fault::usage, fmt::format("LAMINA_GPU: unknown key \"{}\"; choose from {}", key, keys));
  }
  Index& number = settings.*limit->member;
  const char* end = std::to_address(value.end());
  const auto parsed = std::from_chars(std::to_address(value.begin()), end, number);
  if (parsed.ec != std::errc{} || parsed.ptr != end || number < 1 || !limit->allows(number))
    refuse(key, value, limit->wanted);
}

/// Removes the text up to the separator, and returns it.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

}  // namespace

Settings Settings::parse(std::string_view text) {
  Settings settings;
  while (!text.empty()) {
    std::string_view value = take_until(text, ',');
    if (value.empty()) continue;
    const std::string_view key = take_until(value, '=');
    if (key == "bake") {
      settings.bake = parse_choice<Scope>(key, value, scope_names);
    } else if (key == "tune") {
      settings.tune = parse_choice<Scope>(key, value, scope_names);
    } else if (key == "style") {
      settings.style = parse_choice<Style>(key, value, style_names);
    } else {
      set_limit(settings, key, value);
    }
  }
  return settings;
}

Settings Settings::from_environment() {
  const char* text = std::getenv("LAMINA_GPU");
  return parse(text != nullptr ? text : "");
}

Profile Settings::applied_to(Profile profile) const {
  const auto lower = [](Index& limit, Index wanted) { limit = std::min(limit, wanted); };
  profile.style = style.value_or(profile.style);
  const Index lanes_or_own = lanes == unlimited ? profile.lanes : lanes;
  const bool has_wide_vectors = profile.style == Style::serial && profile.dialect == Dialect::opencl;
  profile.lanes = has_wide_vectors ? lanes_or_own : 4;
  lower(profile.group_size, group_size);
  lower(profile.bindings, bindings);
  lower(profile.tensor_bytes, tensor_bytes);
  lower(profile.loop_turns, loop_turns);
  lower(profile.memory.total_bytes, total_bytes);
  lower(profile.memory.buffer_bytes, buffer_bytes);
  return profile;
}

}  // namespace lamina::gpu
