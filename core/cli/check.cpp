#include <algorithm>
#include <sstream>

#include <fmt/format.h>

#include "cli/check_subject.hpp"
#include "cli/json.hpp"
#include "cli/progress_bar.hpp"
#include "cli/shell.hpp"
#include "cli/text.hpp"
#include "config/spelling.hpp"
#include "formats/files.hpp"
#include "verify/case_file.hpp"
#include "verify/isolation.hpp"
#include "verify/trial.hpp"

namespace lamina::cli {
namespace {

using Texts = std::vector<std::string>;

constexpr Table::Align right = Table::Align::right;

void print_times(const ConformanceReport& report) {
  Table table({{"ms", right}, {"cpu ms", right}, {"speed", right}, {"case"}});
  const auto add = [&](const std::string& name, double seconds, double baseline) {
    table.add({fmt::format("{:.4f}", 1e3 * seconds), fmt::format("{:.4f}", 1e3 * baseline),
               seconds > 0 ? fmt::format("{:.2f}x", baseline / seconds) : "", name});
  };
  std::map<std::string, std::pair<double, double>> totals;
  const bool has_guests = std::ranges::any_of(report.cases, &CaseResult::reached_plugin);
  for (const CaseResult& result : report.cases) {
    // The other cases would only time a backend against itself.
    if (result.verdict != Verdict::passed || (has_guests && !result.reached_plugin)) continue;
    add(result.name, result.seconds, result.baseline_seconds);
    auto& [seconds, baseline] = totals[result.name.substr(0, result.name.find('/'))];
    seconds += result.seconds;
    baseline += result.baseline_seconds;
  }
  for (const auto& [family, total] : totals)
    add(fmt::format("all of {}/", family), total.first, total.second);
  table.print();
  fmt::print("\n");
}

/// A device with few kernels declines hundreds of cases, for a handful of reasons.
void print_declines(const ConformanceReport& report) {
  std::map<std::string, Texts> by_reason;
  for (const CaseResult& result : report.cases) {
    if (result.verdict != Verdict::declined) continue;
    // Where there are several lines, each after the first is a node: `  layer "NAME", OP: REASONS`.
    const Texts lines = split_at(result.reason, '\n');
    const std::size_t op = lines.size() > 1 ? lines[1].rfind("\", ") : std::string::npos;
    by_reason[op == std::string::npos ? result.reason : lines[1].substr(op + 3)].push_back(result.name);
  }
  for (const auto& [reason, names] : by_reason) {
    fmt::print("declined {}{}: {}\n", printable(names[0]),
               names.size() > 1 ? fmt::format(" and {} more", names.size() - 1) : "", printable(reason));
  }
}

void print_text(const ConformanceReport& report, bool times) {
  if (times) print_times(report);
  Table variants({{"cases", right}, {"kernel"}});
  for (const auto& [variant, count] : report.variants()) variants.add({std::to_string(count), variant});
  variants.print();
  fmt::print("\n");
  print_declines(report);
  fmt::print(
      "{} passed, {} failed, {} declined; the worst error that passed is {:.2g}, of {:g} allowed{}\n",
      report.count(Verdict::passed), report.count(Verdict::failed), report.count(Verdict::declined),
      report.worst_error(), conformance_tolerance(report.precision),
      report.precision == Precision::fixed ? fmt::format(" ({:g} in 8 bits)", byte_storage_tolerance) : "");
}

Shard read_shard(Options& flags) {
  std::istringstream text(flags.get_or<std::string>("shard", "1/1"));
  Shard shard;
  char slash = 0;
  text >> shard.first >> slash >> shard.count;
  if (text.fail() || !text.eof() || slash != '/' || shard.first < 1 || shard.first > shard.count) {
    flags.fail("shard", "must be I/N with I from 1 to N, as in 2/8");
  }
  return shard;
}

/// The reference has a kernel for every op that a case can hold.
Texts read_ops(Invocation& call) {
  Texts known;
  for (const KernelFactory& factory : call.registry().kernels) {
    if (factory.backend == "reference") known.push_back(factory.op);
  }
  Texts ops;
  for (const std::string& list : call.flags().get_or<Texts>("op", {})) {
    for (const std::string& op : split_at(list, ',')) {
      if (!known.empty() && std::ranges::count(known, op) == 0)
        call.flags().fail("op", unknown_name("op", op, known));
      ops.push_back(op);
    }
  }
  return ops;
}

NamedCase saved_case(const std::string& file) {
  return {file, [fragment = verify::read_case(file)](verify::Trial& trial) {
            static_cast<verify::Fragment&>(trial) = fragment;
            trial.may_be_sensitive = true;
          }};
}

ConformanceOptions read_options(Invocation& call, const CheckSubject& subject) {
  Options& flags = call.flags();
  ConformanceOptions options{.filters = flags.get_or<Texts>("filter", {}),
                             .names = flags.get_or<Texts>("case", {}),
                             .ops = read_ops(call),
                             .shard = read_shard(flags),
                             .seed = static_cast<std::uint64_t>(flags.get_or<Index>("seed", 0, non_negative)),
                             .long_set = flags.has("long"),
                             .extra = subject.layer_cases()};
  for (const std::string& name : options.names) {
    if (extension_of(name) == ".safetensors") options.extra.push_back(saved_case(name));
  }
  for (const std::string& name : options.names) {
    const ConformanceOptions only{
        .names = {name}, .seed = options.seed, .long_set = options.long_set, .extra = options.extra};
    if (choose_cases(only).empty())
      flags.fail("case",
                 fmt::format("no case is named \"{}\"; the name of a saved one ends in .safetensors", name));
  }
  return options;
}

/// Throws unless the run shows that the subject is right.
void judge(Invocation& call, const ConformanceReport& report, const ConformanceOptions& options) {
  if (report.count(Verdict::failed) > 0)
    throw Error(Fault::mismatch, "the backend disagrees with the reference");
  if (report.cases.empty()) {
    if (options.shard.first > 1) call.flags().fail("shard", "too few cases were chosen to reach it");
    if (!options.ops.empty()) call.flags().fail("op", "no case that was chosen holds that op");
    call.flags().fail("filter", "no case has that in its name");
  }
  if (!report.ok()) throw Error(Fault::backend, "the backend declined every case");
}

void run(Invocation& call) {
  const CheckSubject subject(call);
  ConformanceOptions options = read_options(call, subject);
  const double timeout = call.flags().get_or("timeout", options.long_set ? 600.0 : 60.0, positive);
  const auto repeat = [&](const CaseResult& result) {
    Texts arguments = {"check", subject.backends()};
    if (result.is_case) arguments.insert(arguments.end(), {"--case", result.name});
    if (options.long_set) arguments.emplace_back("--long");
    return command_text(call, arguments,
                        {"plugin", "layer", "loss", "precision", "threads", "seed", "timeout"});
  };

  ProgressBar bar(call.quiet(), "cases");
  options.on_result = [&](const CaseResult& result, std::size_t done, std::size_t total) {
    // The next child process need not say again which devices it has opened.
    call.silence_opening();
    if (result.verdict == Verdict::failed && !call.json()) {
      bar.clear();
      fmt::print("FAILED {}: {}\n  repeat: {}\n", printable(result.name), printable(result.reason),
                 printable(repeat(result)));
      std::fflush(stdout);
    }
    bar.update("check", {.done = static_cast<Index>(done), .total = static_cast<Index>(total)});
  };
  const ConformanceReport report =
      check_in_isolation([&](const auto& run_cases) { subject.with_engines(run_cases); }, options, timeout);
  bar.clear();
  const bool times = call.flags().has("time");
  call.json() ? print_json(report, repeat, times) : print_text(report, times);
  judge(call, report, options);
  subject.require_reached(report);
}

}  // namespace

Command check_command() {
  return {
      .name = "check",
      .operands = {"[BACKEND]"},
      .summary = "Runs the conformance cases on a backend or a plugin, against the reference.",
      .example = "lamina check cpu --plugin lamina_my_conv.so --op conv --time",
      .takes_overrides = false,
      .flags = {{"op", "NAME,...", "run only the cases that hold one of these ops", true},
                {"filter", "TEXT", "run only the cases whose names contain it; may repeat", true},
                {"case", "NAME|FILE", "run only this case, or one that `compare` saved; may repeat", true},
                {"shard", "I/N", "run every Nth of those cases, from the Ith"},
                {"long", nullptr, "add the benchmark networks' layers at full batch"},
                {"layer", "YAML", "add a case for a layer, as in '{type: swish, beta: 2}'; may repeat", true},
                {"loss", "YAML", "the same for a loss", true},
                {"time", nullptr, "time each case, and the same on the CPU"},
                {"timeout", "SECONDS", "after which a case has hung (60; with --long, 600)"},
                flag::precision,
                flag::threads,
                flag::seed},
      .run = run};
}

}  // namespace lamina::cli
