#include "train/pinning.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "graph/precisions.hpp"
#include "runtime/backends.hpp"

namespace lamina {
namespace {

/// A listed device, and then the same one at other precisions.
using Family = std::vector<Target>;

Target& at_precision(Family& family, const std::string& name) {
  if (name.empty()) return family.front();
  const Precision precision = parse_precision(name);
  for (Target& target : family) {
    if (target.device->precision() == precision) return target;
  }
  const Target& listed = family.front();
  std::unique_ptr<Device> device = listed.reopen ? listed.reopen(precision) : nullptr;
  if (!device || device->precision() != precision) throw Error(Fault::backend, "it has no " + name);
  return family.emplace_back(Target{.name = fmt::format("{}@{}", listed.name, name),
                                    .device = std::move(device),
                                    .factories = listed.factories,
                                    .reserved = true});
}

void pin(const LayerDescription& layer, std::vector<Family>& families) {
  const Pin& wanted = layer.pin;
  std::vector<std::string> listed;
  std::string refusals;
  bool is_met = false;
  for (Family& family : families) {
    listed.push_back(family.front().name);
    if (wanted.backend.empty() ? family.front().reserved : !names_target(wanted.backend, family.front()))
      continue;
    try {
      at_precision(family, wanted.precision).pinned.insert(layer.name);
      is_met = true;
    } catch (const Error& error) {
      refusals += fmt::format("\n  {}: {}", listed.back(), error.what());
    }
  }
  if (is_met) return;
  Origin origin = wanted.origin;
  origin.fault = Fault::backend;
  if (!refusals.empty()) {
    origin.fail(fmt::format("{} is pinned to {}, in which no backend in use can run it:{}",
                            layer_subject(layer.name), wanted.precision, refusals));
  }
  origin.fail(
      fmt::format("{} is pinned to \"{}\", but the backends in use are: {}; list it too, or remove the pin",
                  layer_subject(layer.name), wanted.backend, fmt::join(listed, ", ")));
}

}  // namespace

bool names_target(const std::string& backend, const Target& target) {
  return backend == target.name || backend == target.name + ":0" || target.name.starts_with(backend + ":");
}

std::vector<Target> with_pins(std::vector<Target> targets, const ModelDescription& description) {
  std::vector<Family> families(targets.size());
  for (std::size_t i = 0; i < targets.size(); ++i) families[i].push_back(std::move(targets[i]));
  for (const LayerDescription& layer : description.layers) {
    if (!layer.pin.backend.empty() || !layer.pin.precision.empty()) pin(layer, families);
  }
  targets.clear();
  for (Family& family : families) std::ranges::move(family, std::back_inserter(targets));
  std::erase_if(targets, [](const Target& target) { return target.reserved && target.pinned.empty(); });
  return targets;
}

}  // namespace lamina
