#include "cli/check_subject.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "cli/text.hpp"
#include "formats/yaml.hpp"
#include "runtime/backends.hpp"
#include "train/builtins.hpp"
#include "verify/layer_cases.hpp"

namespace lamina::cli {
namespace {

template <class T, class MakeCase>
void add_cases(std::vector<NamedCase>& cases, Invocation& call, const std::string& kind,
               Catalog<Factory<T>> Registry::* catalog, const MakeCase& make_case) {
  const Registry& registry = call.registry();
  std::set<std::string> described;
  for (const std::string& text : call.flags().get_or<std::vector<std::string>>(kind, {})) {
    const Setting entry = parse_yaml(text, {.source = std::string("--").append(kind)});
    // A mistake here is the user's, and no fault of the plugin's.
    std::ignore = Options(entry).make(registry.*catalog);
    described.insert(Options(entry).get<std::string>("type"));
    cases.push_back(make_case(text, entry, registry));
  }
  const Registry builtin = builtin_registry();
  for (const std::string& name : (registry.*catalog).names()) {
    if ((builtin.*catalog).find(name) == nullptr && !described.contains(name))
      cases.push_back(
          make_case(name, parse_yaml(yaml_text(Setting::string(name)), {.source = name}), registry));
  }
}

}  // namespace

CheckSubject::CheckSubject(Invocation& call) : call_(call), added_(builtin_registry()) {
  const auto paths = call.flags().get_or<std::vector<std::string>>("plugin", {});
  const LoadedPlugins loaded = load_plugins(added_, {paths.begin(), paths.end()}, {});
  for (const PluginReport& own : loaded.reports) {
    const auto plugin = std::ranges::find(call.plugins().reports, own.path, &PluginReport::path);
    const PluginReport& report = plugin == call.plugins().reports.end() ? own : *plugin;
    if (!report.available)
      throw Error(Fault::backend, report.path.string() + " did not load, so it cannot be checked");
  }

  if (!call.operands().empty()) {
    backends_ = call.operands()[0];
    return;
  }
  if (paths.empty()) throw Error(Fault::usage, "BACKEND is missing; give one, or a --plugin to check");
  std::set<std::string> touched;
  for (const std::string& name : added_.backends.names()) touched.insert(name);
  for (const KernelFactory& factory : added_.kernels) touched.insert(factory.backend);
  if (touched.size() > 1)
    throw Error(Fault::usage, fmt::format("name the BACKEND to check: {}", fmt::join(touched, " or ")));
  backends_ = touched.empty() ? "cpu" : *touched.begin();
}

std::vector<NamedCase> CheckSubject::layer_cases() const {
  std::vector<NamedCase> cases;
  add_cases(cases, call_, "layer", &Registry::layers, verify::layer_case);
  add_cases(cases, call_, "loss", &Registry::losses, verify::loss_case);
  return cases;
}

bool CheckSubject::is_guest(const KernelFactory& factory) const {
  return std::ranges::any_of(added_.kernels, [&](const KernelFactory& own) {
    return own.backend == factory.backend && own.op == factory.op && own.priority == factory.priority &&
           own.make.target_type() == factory.make.target_type();
  });
}

void CheckSubject::require_reached(const ConformanceReport& report) const {
  if (std::ranges::any_of(report.cases, &CaseResult::reached_plugin)) return;
  const auto is_of_layer = [](const CaseResult& result) {
    return result.name.starts_with("layer/") || result.name.starts_with("loss/");
  };
  const bool has_listed_kernels =
      std::ranges::any_of(split_at(backends_, ','), [&](const std::string& entry) {
        return std::ranges::count(added_.kernels, entry.substr(0, entry.find_first_of(":@")),
                                  &KernelFactory::backend) > 0;
      });
  // A user who picks only layers and losses is not after the kernels.
  if (has_listed_kernels && !std::ranges::all_of(report.cases, is_of_layer))
    throw Error(Fault::backend,
                "no case ran the plugin's kernels: they declined, or others have a higher priority");

  const Registry builtin = builtin_registry();
  const bool adds_layers =
      added_.layers.names() != builtin.layers.names() || added_.losses.names() != builtin.losses.names();
  const auto shows_layer = [&](const CaseResult& result) {
    return is_of_layer(result) && result.verdict == Verdict::passed;
  };
  if ((added_.kernels.empty() && !adds_layers) || std::ranges::any_of(report.cases, shows_layer)) return;
  throw Error(Fault::backend,
              adds_layers ? "no case ran a layer or loss of the plugin's: they declined, or were not chosen"
                          : fmt::format("no case ran the plugin's kernels, which are for the backend {}",
                                        added_.kernels[0].backend));
}

void CheckSubject::with_engines(const std::function<void(const CaseEngines&)>& run) const {
  bool reached = false;
  std::vector<Target> targets = call_.open(split_at(backends_, ','), Mode::inference);
  for (Target& target : targets) {
    for (KernelFactory& factory : target.factories) {
      if (!is_guest(factory)) continue;
      factory.make = [&reached, make = factory.make](const Node& node, Device& device) {
        Offer offer = make(node, device);
        reached = reached || offer.kernel;
        return offer;
      };
    }
  }
  Engine subject(std::move(targets));

  Registry stock = call_.registry();
  std::erase_if(stock.kernels, [&](const KernelFactory& factory) { return is_guest(factory); });
  const std::string where_looked = call_.plugins().where_looked();
  Engine reference(open_backends(stock, {"reference"}, {}, where_looked));
  std::optional<Engine> baseline;
  if (call_.flags().has("time"))
    baseline.emplace(
        open_backends(stock, {"cpu"}, {.threads = call_.flags().get_or("threads", 0)}, where_looked));
  run({&subject, &reference, baseline ? &*baseline : nullptr, &reached});
}

}  // namespace lamina::cli
