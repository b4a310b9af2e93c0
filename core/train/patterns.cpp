#include "train/patterns.hpp"

#include <algorithm>

#include <fmt/core.h>
#include <fnmatch.h>

#include "config/keys.hpp"

namespace lamina {

TensorPatterns::TensorPatterns(Options& options, const std::string& key) {
  const auto texts = options.get_or<std::vector<std::string>>(key, {});
  const std::vector<Setting> written = items_of(options, key);
  for (std::size_t i = 0; i < texts.size(); ++i) {
    const bool excludes = texts[i].starts_with('!');
    patterns_.push_back({texts[i].substr(excludes ? 1 : 0), excludes, written[i].origin});
  }
}

bool TensorPatterns::Pattern::matches(const std::string& name) const {
  return fnmatch(wildcard.c_str(), name.c_str(), 0) == 0 ||
         fnmatch((wildcard + ".*").c_str(), name.c_str(), 0) == 0;
}

bool TensorPatterns::picks(const std::string& name) const {
  // A list that starts by taking back starts from everything.
  bool picked = !empty() && patterns_.front().excludes;
  for (const Pattern& pattern : patterns_) {
    if (pattern.matches(name)) picked = !pattern.excludes;
  }
  return picked;
}

void TensorPatterns::check(std::span<const Parameter> parameters) const {
  for (const Pattern& pattern : patterns_) {
    if (std::ranges::any_of(parameters,
                            [&](const Parameter& parameter) { return pattern.matches(parameter.name); }))
      continue;
    const std::string examples =
        parameters.empty()
            ? ""
            : fmt::format("; they run from {} to {}", parameters.front().name, parameters.back().name);
    pattern.origin.fail(
        fmt::format("\"{}\" matches none of the model's tensors{}", pattern.wildcard, examples));
  }
}

}  // namespace lamina
