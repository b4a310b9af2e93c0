#include "verify/cases.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace lamina::verify {

CaseTable::CaseTable(std::uint64_t seed, bool long_set) : bits_(seed) {
  for (const auto add_cases :
       {add_conv_cases, add_matmul_cases, add_pool_cases, add_resample_cases, add_map_cases, add_reduce_cases,
        add_copy_cases, add_gather_cases, add_chain_cases, add_activation_cases}) {
    add_cases(*this);
  }
  if (long_set) add_benchmark_conv_cases(*this);
}

void CaseTable::add(const std::string& name, BuildCase build) { cases_.emplace(name, std::move(build)); }

void CaseTable::add_in_both_layouts(const std::string& name, const BuildCase& build) {
  add(name, build);
  add(name + " after conv", [build](Trial& trial) {
    trial.after_conv = true;
    build(trial);
  });
}

Index CaseTable::pick(Index least, Index most) {
  return least + static_cast<Index>(bits_() % static_cast<std::uint64_t>(most - least + 1));
}

Index CaseTable::pick_from(const Shape& choices) { return choices[pick(0, std::ssize(choices) - 1)]; }

std::string compact_text(const Shape& shape) {
  return shape.empty() ? "scalar" : fmt::format("{}", fmt::join(shape, "x"));
}

std::string compact_text(const Window& window) {
  std::string text = fmt::format("k{}", compact_text(window.kernel));
  const auto mention = [&](const char* label, const Shape& numbers, Index usual) {
    if (std::ranges::count(numbers, usual) != std::ssize(numbers))
      text.append(label).append(compact_text(numbers));
  };
  mention(" s", window.stride, 1);
  mention(" d", window.dilation, 1);
  if (window.pad_before == window.pad_after) {
    mention(" p", window.pad_before, 0);
  } else {
    text += fmt::format(" p{}+{}", compact_text(window.pad_before), compact_text(window.pad_after));
  }
  return text;
}

}  // namespace lamina::verify
