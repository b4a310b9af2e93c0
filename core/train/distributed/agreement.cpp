#include "train/distributed/agreement.hpp"

#include <fmt/core.h>

namespace lamina {

void require_agreement(const Team& team, const std::map<std::string, std::string>& facts, Fault fault) {
  std::vector<std::string> words;
  for (const auto& [name, value] : facts) words.insert(words.end(), {name, value});
  words = team.joined(words);

  std::map<std::string, std::vector<std::string>> values;
  auto next = words.begin();
  int rank = 0;
  for (const std::size_t count : team.each(facts.size())) {
    for (std::size_t i = 0; i < count; ++i, next += 2)
      values.try_emplace(next[0], team.size(), "unset").first->second[rank] = next[1];
    ++rank;
  }
  for (const auto& [name, by_rank] : values) {
    const auto other = std::ranges::adjacent_find(by_rank, std::not_equal_to{});
    if (other == by_rank.end()) continue;
    throw Error(fault, fmt::format("the ranks disagree on {}: rank 0 has {}, and rank {} has {}", name,
                                   by_rank[0], other + 1 - by_rank.begin(), other[1]));
  }
}

}  // namespace lamina
