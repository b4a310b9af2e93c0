#include "train/distributed/rank_copies.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/core.h>

#include "train/distributed/lazy.hpp"

namespace lamina {
namespace {

constexpr std::string_view copy_mark = ":rank_";

std::size_t hash_of(const LazyTensor& lazy) {
  const HostTensor tensor = lazy.get();
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(tensor.bytes.data()), tensor.bytes.size()});
}

/// The state and the rank, if the name is that of a copy.
std::optional<std::pair<std::string, int>> as_copy(const std::string& name) {
  const std::size_t at = name.rfind(copy_mark);
  if (at == std::string::npos) return {};
  int rank = 0;
  const char* end = std::to_address(name.end());
  const auto parsed = std::from_chars(&name[at + copy_mark.size()], end, rank);
  if (parsed.ec != std::errc{} || parsed.ptr != end) return {};
  return std::pair(name.substr(0, at), rank);
}

/// A rank whose copy is that of the rank before it, as within a group, has none stored.
HostTensor combined(const std::string& name, HostTensor tensor, const Team& team, LazyTensors& copies) {
  const std::vector<std::byte> all = team.gathered(tensor.bytes);
  const auto copy_of = [&](int rank) {
    return std::span(all).subspan(rank * tensor.bytes.size(), tensor.bytes.size());
  };
  std::vector<double> sums(tensor.size());
  for (int rank = 0; rank < team.size(); ++rank) {
    const std::span<const std::byte> copy = copy_of(rank);
    for (Index i = 0; i < std::ssize(sums); ++i) sums[i] += load_element(tensor.dtype, copy.data(), i);
    if (team.leads() && (rank == 0 || !std::ranges::equal(copy, copy_of(rank - 1))))
      copies[fmt::format("{}{}{}", name, copy_mark, rank)] =
          LazyTensor::holding({tensor.dtype, tensor.shape, {copy.begin(), copy.end()}});
  }
  const double parts = is_lazy_sum(name) ? 1 : team.size();
  for (Index i = 0; i < std::ssize(sums); ++i) tensor.set(i, sums[i] / parts);
  return tensor;
}

}  // namespace

LazyTensors combine_copies(LazyTensors& states, const Team& team) {
  LazyTensors copies;
  if (team.size() == 1) return copies;
  std::vector<std::size_t> checksums;
  for (const auto& entry : states) checksums.push_back(hash_of(entry.second));
  const std::vector<std::size_t> all = team.joined(checksums);
  std::size_t place = 0;
  for (auto& [name, tensor] : states) {
    bool differs = is_lazy_sum(name);
    for (std::size_t at = place; at < all.size(); at += states.size())
      differs = differs || all[at] != all[place];
    if (differs) tensor = LazyTensor::holding(combined(name, tensor.get(), team, copies));
    ++place;
  }
  return copies;
}

LazyTensors take_own_copies(LazyTensors& saved, int rank, bool same_ranks) {
  LazyTensors own;
  std::map<std::string, int> owners;
  for (auto& [name, tensor] : saved) {
    if (!same_ranks && rank > 0 && is_lazy_sum(name))
      own[name] = LazyTensor::zeros(tensor.shape, tensor.dtype);
    const auto copy = as_copy(name);
    if (!same_ranks || !copy || copy->second > rank || copy->second < owners[copy->first]) continue;
    owners[copy->first] = copy->second;
    own[copy->first] = std::move(tensor);
  }
  std::erase_if(saved, [](const auto& entry) { return as_copy(entry.first).has_value(); });
  return own;
}

std::size_t checksum(const LazyTensors& tensors) {
  std::size_t total = 0;
  for (const auto& entry : tensors) total = 31 * total + hash_of(entry.second);
  return total;
}

}  // namespace lamina
