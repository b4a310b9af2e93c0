#include "config/spelling.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include <fmt/format.h>

namespace lamina {
namespace {

constexpr std::size_t longest_list = 30;

char lower_case(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

/// Insertions, deletions, replacements and exchanges of neighbours, whatever the case.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  const auto same = [&](std::size_t i, std::size_t j) { return lower_case(a[i]) == lower_case(b[j]); };
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const std::vector<std::size_t> two_above = std::exchange(above, row);
    row[0] = i + 1;
    for (std::size_t j = 0; j < b.size(); ++j) {
      row[j + 1] = std::min({row[j] + 1, above[j + 1] + 1, above[j] + (same(i, j) ? 0 : 1)});
      if (i > 0 && j > 0 && same(i, j - 1) && same(i - 1, j)) {
        row[j + 1] = std::min(row[j + 1], two_above[j - 1] + 1);
      }
    }
  }
  return row.back();
}

/// The edit distance if it is small for names of this length, and `npos` otherwise.
std::size_t slips(std::string_view a, std::string_view b) {
  constexpr std::size_t longest_name = 100;
  const std::size_t length = std::max(a.size(), b.size());
  if (length > longest_name) return std::string_view::npos;
  const std::size_t distance = edit_distance(a, b);
  return distance <= std::max<std::size_t>(1, length / 3) ? distance : std::string_view::npos;
}

}  // namespace

bool looks_like(std::string_view first, std::string_view second) {
  return slips(first, second) != std::string_view::npos;
}

std::string unknown_name(std::string_view kind, std::string_view name,
                         const std::vector<std::string>& valid) {
  std::string message = fmt::format("unknown {} \"{}\"", kind, name);
  if (valid.empty()) return message;
  const auto nearest =
      std::ranges::min_element(valid, {}, [&](const std::string& other) { return slips(name, other); });
  if (looks_like(name, *nearest)) return fmt::format("{}; did you mean \"{}\"?", message, *nearest);
  if (valid.size() > longest_list) return message;
  return fmt::format("{}; expected one of: {}", message, fmt::join(valid, ", "));
}

}  // namespace lamina
