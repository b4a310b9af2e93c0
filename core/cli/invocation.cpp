#include "cli/invocation.hpp"

#include <fmt/core.h>

#include "cli/config_flags.hpp"
#include "cli/json.hpp"
#include "cli/text.hpp"
#include "config/installation.hpp"
#include "formats/files.hpp"
#include "runtime/backends.hpp"
#include "train/builtins.hpp"
#include "train/config_changes.hpp"
#include "train/distributed/agreement.hpp"
#include "train/distributed/launcher.hpp"

namespace lamina::cli {
namespace {

/// Enough to show the steady state, in a file that a viewer still opens at once.
constexpr Index traced_runs = 30;

/// What must be the same on all ranks: all that decides what is learned, or what is sent.
RunSettings shared_facts(const Recipe& recipe) {
  RunSettings facts = run_settings(recipe.config);
  const DistributedSettings& distributed = recipe.distributed;
  facts["Lamina's version"] = LAMINA_VERSION;
  facts["distributed.strategy"] = strategy_name(distributed.strategy);
  facts["distributed.wire"] = dtype_name(distributed.wire);
  if (distributed.bucket_bytes)
    facts["distributed.bucket_kb"] = std::to_string(*distributed.bucket_bytes / 1024);
  return facts;
}

}  // namespace

Invocation::Invocation(CommandLine line)
    : line_(std::move(line)), flags_(line_.flags), registry_(builtin_registry()) {
  const auto paths = flags_.get_or<std::vector<std::string>>("plugin", {});
  plugins_ = load_plugins(registry_, {paths.begin(), paths.end()});
}

std::optional<Index> Invocation::count(const std::string& name, Index least) {
  return flags_.find<Index>(name, {.low = static_cast<double>(least), .high = 1e9});
}

void Invocation::note(const std::string& message) {
  if (!quiet()) caution(message);
}

void Invocation::caution(const std::string& message) {
  if (held_notes_) {
    held_notes_->push_back(message);
  } else if (leads()) {
    warn(message);
  }
}

Recipe Invocation::join(const std::function<Recipe()>& read) {
  const auto meet = [&](const DistributedSettings& settings) {
    const std::vector<std::string> notes =
        std::exchange(held_notes_, {}).value_or(std::vector<std::string>());
    job_ = Job::join(registry_, settings);
    for (const std::string& line : notes) caution(line);
  };
  held_notes_ = plugins_.refusals();
  std::optional<Recipe> recipe;
  try {
    recipe = read();
  } catch (const std::exception&) {
    // The others would wait for this rank, and a mistake that they share should be told once.
    meet({.communicator = can_join(registry_) ? "auto" : "none"});
    throw;
  }
  meet(recipe->distributed);
  if (job_) {
    require_agreement(team(), shared_facts(*recipe), Fault::usage);
    host_ = job_->share_host();
    recipe->data.loading.cores = host_.cores;
  }
  return *std::move(recipe);
}

Runner Invocation::runner(const Recipe& recipe, Mode mode) {
  std::vector<Target> targets = open(recipe.backends, mode);
  if (!job_) return {recipe, registry_, std::move(targets)};
  // Backends round differently, so the ranks' weights would drift apart.
  std::string backends;
  for (const Target& target : targets) backends += target.name.substr(0, target.name.find(':')) + " ";
  require_agreement(team(), {{"the backends", backends + "in " + choices_->at("precision")}}, Fault::backend);
  const std::string strategy =
      mode == Mode::training ? fmt::format(", {}", strategy_name(recipe.distributed.strategy)) : "";
  note(fmt::format("{} ranks{}", team().size(), strategy));
  return {recipe, registry_, std::move(targets), job_->form_crew(recipe.distributed)};
}

void Invocation::warn(const std::string& message) { fmt::print(stderr, "{}\n", printable(message)); }

ModelSource Invocation::source(const std::filesystem::path& model) {
  if (const auto shipped = own_or_shipped(model); shipped != model) note("using " + shipped.string());
  ModelSource source = open_model(model, line_.overrides, registry_, flags_.raw("weights"));
  apply_config_flags(flags_, source.config);
  return source;
}

ModelSource Invocation::trained_source() { return with_stored_classes(source()); }

std::vector<Target> Invocation::open(const std::vector<std::string>& backends, Mode mode) {
  std::string& precision = choices_->try_emplace("precision", "fp32").first->second;
  precision = flags_.get_or("precision", precision);
  if (mode == Mode::training) {
    for (const std::string& backend : backends) {
      const std::size_t at = backend.find('@');
      require_trainable(parse_precision(at == std::string::npos ? precision : backend.substr(at + 1)));
    }
  }
  const DeviceOptions defaults{.threads = flags_.get_or("threads", host_.cores, {.low = 1, .high = 4096}),
                               .precision = parse_precision(precision),
                               .training = mode == Mode::training,
                               .choices = choices_};
  if (opens_silently_) return open_backends(registry_, backends, defaults, plugins_.where_looked());
  const auto on_skip = [&](std::string_view reason) {
    caution(fmt::format("skipped a backend: {}", reason.substr(0, reason.find('\n'))));
  };
  std::vector<Target> targets =
      open_backends(registry_, backends, defaults, plugins_.where_looked(), on_skip, host_.place);
  for (const Target& target : targets)
    note(fmt::format("backend {}: {}", target.name, target.device->description()));
  return targets;
}

void Invocation::start_trace(Runner& runner) {
  if (!flags_.has("trace") || !leads()) return;
  // A file that cannot be written should come to light before the work, not after it.
  write_trace(runner);
  runner.profile_runs(traced_runs);
}

void Invocation::write_trace(const Runner& runner) {
  if (const auto file = flags_.find<std::string>("trace"); file && leads())
    write_atomically(*file, chrome_trace(runner.profiles()));
}

void require_weights(const Recipe& recipe) {
  if (recipe.has_weights()) return;
  recipe.fail(
      {"model"},
      "the model has no weights; give --weights FILE, or a .safetensors file that `lamina train` wrote");
}

}  // namespace lamina::cli
