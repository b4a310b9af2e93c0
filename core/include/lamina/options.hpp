#pragma once

#include <filesystem>
#include <limits>
#include <list>
#include <optional>
#include <set>

#include <lamina/registry.hpp>
#include <lamina/setting.hpp>

namespace lamina {

/// The numbers that an option accepts.
struct Range {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  bool excludes_low = false;
  bool excludes_high = false;
};

inline constexpr Range positive{.low = 0, .excludes_low = true};
inline constexpr Range non_negative{.low = 0};
inline constexpr Range zero_to_one{.low = 0, .high = 1};
inline constexpr Range zero_to_below_one{.low = 0, .high = 1, .excludes_high = true};

/// Reads one map of a config. Every mistake throws an error that gives file, line and column.
///
/// `T` is `bool`, `int`, `Index`, `float`, `double`, `std::string`, `std::filesystem::path`, or a
/// `std::vector` of `Index`, `double` or `std::string`. A lone value reads as a vector of one. A path comes
/// back absolute, resolved against the file that holds it. A key whose value is null counts as absent.
class Options {
 public:
  /// `subject` starts each message, as in `layer "conv2"`. A lone name stands for `{type: NAME}`.
  explicit Options(Setting setting, std::string subject = {});
  Options(const Options&) = delete;
  Options& operator=(const Options&) = delete;
  Options(Options&&) = default;
  Options& operator=(Options&&) = default;
  ~Options() = default;

  template <class T>
  [[nodiscard]] std::optional<T> find(const std::string& key, const Range& range = {});

  template <class T>
  [[nodiscard]] T get(const std::string& key, const Range& range = {}) {
    if (auto value = find<T>(key, range)) return *std::move(value);
    fail_missing(key);
  }

  template <class T>
  [[nodiscard]] T get_or(const std::string& key, T fallback, const Range& range = {}) {
    return find<T>(key, range).value_or(std::move(fallback));
  }

  /// One of `names`. Without a fallback the key is required.
  [[nodiscard]] std::string choice(const std::string& key, const std::vector<std::string>& names,
                                   const std::optional<std::string>& fallback = {});

  /// The value as it was written, for options that take several forms. Null if it is absent.
  [[nodiscard]] const Setting* raw(const std::string& key);
  [[nodiscard]] bool has(const std::string& key) { return raw(key) != nullptr; }

  /// A nested map, which is empty if it is absent. It lives as long as this object.
  [[nodiscard]] Options& section(const std::string& key);

  /// Makes what `type` names from the other keys, then calls `finish`.
  template <class T>
  [[nodiscard]] std::unique_ptr<T> make(const Catalog<Factory<T>>& catalog) {
    auto made = (*catalog.find(choice("type", catalog.names())))(*this);
    finish();
    return made;
  }

  /// Refuses any key that nobody has asked for, here and in the sections that were opened.
  void finish() const;

  /// Throws an error that points at the key's value, or at the map if the key is absent.
  [[noreturn]] void fail(const std::string& key, const std::string& message) const;
  [[noreturn]] void fail_missing(const std::string& key) const;

  /// The whole map, in which every path that has been read is absolute.
  [[nodiscard]] Setting resolved() const;

 private:
  void refuse_unwanted_name() const;
  [[noreturn]] void fail_at(const Origin& origin, const std::string& message) const;

  Setting setting_;
  std::string subject_;
  bool lone_name_ = false;
  std::set<std::string> asked_;
  std::list<Options> sections_;
};

/// The factory of a class whose constructor takes its `Options`, or nothing.
template <class T>
[[nodiscard]] auto factory() {
  return []([[maybe_unused]] Options& options) {
    if constexpr (std::is_constructible_v<T, Options&>) {
      return std::make_unique<T>(options);
    } else {
      return std::make_unique<T>();
    }
  };
}

}  // namespace lamina
