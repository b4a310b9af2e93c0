#include <sstream>

#include <fmt/core.h>

#include "cli/invocation.hpp"
#include "cli/json.hpp"
#include "cli/progress_bar.hpp"
#include "cli/text.hpp"
#include "runtime/backends.hpp"

namespace lamina::cli {
namespace {

void print_text(const ConformanceReport& report, Precision precision) {
  Table variants({{"cases", Table::Align::right}, {"kernel"}});
  for (const auto& [variant, count] : report.variants()) variants.add({std::to_string(count), variant});
  variants.print();
  fmt::print("\n");
  for (const CaseResult& result : report.cases) {
    if (result.verdict == Verdict::passed) continue;
    fmt::print("{} {}: {}\n", result.verdict == Verdict::failed ? "FAILED" : "declined", result.name,
               printable(result.reason));
  }
  fmt::print("{} passed, {} failed, {} declined; the worst error that passed is {:.2g}, of {:g} allowed\n",
             report.count(Verdict::passed), report.count(Verdict::failed), report.count(Verdict::declined),
             report.worst_error(), conformance_tolerance(precision));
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

void run(Invocation& call) {
  const Shard shard = read_shard(call.flags());
  Engine subject(call.open(split_at(call.operands()[0], ','), Mode::inference));
  Engine reference(open_backends(call.registry(), {"reference"}, {}, call.plugins().where_looked()));

  ProgressBar bar(call.quiet(), "cases");
  const auto show = [&](const CaseResult& /*result*/, std::size_t done, std::size_t total) {
    bar.update("check", {.done = static_cast<Index>(done), .total = static_cast<Index>(total)});
  };
  const ConformanceReport report = check_conformance(
      subject, reference,
      {.filters = call.flags().get_or<std::vector<std::string>>("filter", {}),
       .shard = shard,
       .seed = static_cast<std::uint64_t>(call.flags().get_or<Index>("seed", 0, non_negative)),
       .long_set = call.flags().has("long"),
       .on_result = show});
  bar.clear();
  call.json() ? print_json(report) : print_text(report, precision_of(subject));

  if (report.ok()) return;
  if (report.cases.empty() && shard.first > 1)
    call.flags().fail("shard", "too few cases were chosen to reach it");
  if (report.cases.empty()) call.flags().fail("filter", "no case has that in its name");
  if (report.count(Verdict::failed) == 0) throw Error(Fault::backend, "the backend declined every case");
  throw Error(Fault::mismatch, "the backend disagrees with the reference; --filter NAME repeats one case");
}

}  // namespace

Command check_command() {
  return {.name = "check",
          .operands = {"BACKEND"},
          .summary = "Runs the conformance cases on a backend, against the reference.",
          .example = "lamina check cpu --filter conv/",
          .takes_overrides = false,
          .flags = {{"filter", "TEXT", "run only the cases whose names contain it; may repeat", true},
                    {"shard", "I/N", "run every Nth of those cases, from the Ith"},
                    {"long", nullptr, "add the benchmark networks' layers at full batch"},
                    flag::precision,
                    flag::threads,
                    flag::seed},
          .run = run};
}

}  // namespace lamina::cli
