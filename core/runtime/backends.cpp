#include "runtime/backends.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/format.h>

#include "graph/precisions.hpp"

namespace lamina {
namespace {

/// The backend that a name asks for, and how.
struct Choice {
  std::string backend;
  DeviceOptions options;
  int place = 0;  ///< Among the devices that are like the one that the options name.
};

Choice parse_choice(std::string_view text, DeviceOptions options, int place) {
  if (const auto at = text.find('@'); at != std::string_view::npos) {
    options.precision = parse_precision(text.substr(at + 1));
    text = text.substr(0, at);
  }
  if (const auto colon = text.find(':'); colon != std::string_view::npos) {
    const char* end = std::to_address(text.end());
    const auto parsed = std::from_chars(std::to_address(text.begin() + colon + 1), end, options.index);
    if (parsed.ec != std::errc{} || parsed.ptr != end || options.index < 0) {
      throw Error(Fault::usage, fmt::format("backend \"{}\": a device's number must follow the colon", text));
    }
    text = text.substr(0, colon);
    place = 0;
  }
  return {std::string(text), options, place};
}

Target open_target(const Registry& registry, const Backend& backend, Choice choice) {
  int& index = choice.options.index;
  const std::vector<std::string> devices = backend.list();
  if (index >= std::ssize(devices)) {
    throw Error(Fault::backend, fmt::format("backend \"{}\" has no device {}: it has {}, numbered from 0",
                                            choice.backend, index, devices.size()));
  }
  std::vector<int> alike;
  for (int other = index; other < std::ssize(devices); ++other) {
    if (devices[other] == devices[index]) alike.push_back(other);
  }
  index = alike[choice.place % alike.size()];
  Target target{.name = index == 0 ? choice.backend : fmt::format("{}:{}", choice.backend, index),
                .device = backend.open(choice.options)};
  target.reopen = [open = backend.open, options = choice.options](Precision precision) mutable {
    if (options.training) require_trainable(precision);
    options.precision = precision;
    return open(options);
  };
  for (const KernelFactory& factory : registry.kernels) {
    if (factory.backend == choice.backend) target.factories.push_back(factory);
  }
  std::ranges::stable_sort(target.factories, std::greater{}, &KernelFactory::priority);
  return target;
}

Error missing(const std::string& what, const Registry& registry, const std::string& where_looked) {
  const std::vector<std::string> names = registry.backends.names();
  std::string message = fmt::format("no plugin provides {}", what);
  if (!names.empty()) message += fmt::format(" (there is only: {})", fmt::join(names, ", "));
  if (!where_looked.empty()) message += "\n" + where_looked;
  return {Fault::backend, message};
}

Target open_best(const Registry& registry, const Choice& choice, const std::string& where_looked) {
  std::vector<std::string> names = registry.backends.names();
  const auto priority = [&](const std::string& name) { return registry.backends.find(name)->priority; };
  std::erase_if(names, [&](const std::string& name) { return priority(name) < 0; });
  if (names.empty())
    throw missing("a backend that \"auto\" can take, such as \"cpu\"", registry, where_looked);
  std::ranges::stable_sort(names, std::greater{}, priority);

  std::string reasons;
  for (const std::string& name : names) {
    try {
      return open_target(registry, *registry.backends.find(name), {name, choice.options, choice.place});
    } catch (const Error& error) {
      reasons += fmt::format("\n  {}: {}", name, error.what());
    }
  }
  throw Error(Fault::backend, "no backend is available:" + reasons);
}

Target open_choice(const Registry& registry, const Choice& choice, const std::string& where_looked) {
  if (choice.backend == "auto") return open_best(registry, choice, where_looked);
  const Backend* backend = registry.backends.find(choice.backend);
  if (backend == nullptr)
    throw missing(fmt::format("the backend \"{}\"", choice.backend), registry, where_looked);
  return open_target(registry, *backend, choice);
}

}  // namespace

Precision parse_precision(std::string_view name) {
  const auto& names = precision_names;
  const auto position = std::ranges::find(names, name) - names.begin();
  if (position == std::ssize(names)) {
    throw Error(Fault::usage,
                fmt::format("unknown precision \"{}\"; choose from {}", name, fmt::join(names, ", ")));
  }
  return static_cast<Precision>(position);
}

void require_trainable(Precision precision) {
  if (precision != Precision::fp16 && precision != Precision::fixed) return;
  throw Error(
      Fault::usage,
      fmt::format("{} is for inference only; train in fp32, or in tf32 or bf16 where the backend has them",
                  precision_name(precision)));
}

std::vector<Target> open_backends(const Registry& registry, const std::vector<std::string>& names,
                                  const DeviceOptions& defaults, const std::string& where_looked,
                                  const std::function<void(const std::string&)>& on_skip, int place) {
  if (names.empty()) throw Error(Fault::usage, "the list of backends is empty");
  std::vector<Target> targets;
  std::vector<std::string> reasons;
  for (const std::string& name : names) {
    try {
      targets.push_back(open_choice(registry, parse_choice(name, defaults, place), where_looked));
    } catch (const Error& error) {
      if (error.fault() != Fault::backend) throw;
      reasons.emplace_back(error.what());
    }
  }
  if (targets.empty()) throw Error(Fault::backend, fmt::format("{}", fmt::join(reasons, "\n")));
  if (on_skip) std::ranges::for_each(reasons, on_skip);
  return targets;
}

}  // namespace lamina
