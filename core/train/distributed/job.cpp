#include "train/distributed/job.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <lamina/cores.hpp>

#include "train/distributed/alarm.hpp"
#include "train/distributed/launcher.hpp"

namespace lamina {
namespace {

/// Ranks that meet the same error do so within this time, and then it is told once.
constexpr double grace_seconds = 2;

/// Of ranks that fail while others work on, the lowest ends the job before the rest have spoken.
double patience(int rank) { return grace_seconds + std::log2(rank + 1); }

Alarm meeting_alarm(double seconds) {
  return {seconds, static_cast<int>(Fault::other),
          fmt::format("lamina: the other ranks have not all joined within {:g} s (distributed.timeout)\n",
                      seconds)};
}

struct Whereabouts {
  std::array<char, 256> host{};
  cpu_set_t cores{};
};

struct Verdict {
  int status = 0;
  int is_quiet = 0;
};

std::string of_rank(int rank, const std::string& message) {
  return fmt::format("rank {}: {}", rank, message);
}

}  // namespace

Job::Job(Team all, double timeout_seconds)
    : all_(std::move(all)), outcomes_(all_.split(0)), timeout_seconds_(timeout_seconds) {}

std::optional<Job> Job::join(const Registry& registry, const DistributedSettings& settings) {
  const Alarm alarm = meeting_alarm(settings.timeout_seconds);
  std::unique_ptr<Communicator> opened = open_communicator(registry, settings.communicator);
  if (!opened) return {};
  return Job({std::move(opened), settings.timeout_seconds}, settings.timeout_seconds);
}

Crew Job::form_crew(const DistributedSettings& settings) const {
  const int ranks = all_.size();
  const int groups =
      settings.strategy == Strategy::local_sgd ? std::min(settings.groups.value_or(ranks), ranks) : 1;
  const Seat seat{all_.rank(), ranks, groups};
  const Alarm alarm = meeting_alarm(timeout_seconds_);
  return {seat, all_, all_.split(seat.group()), all_.split(seat.group())};
}

HostShare Job::share_host() const {
  Whereabouts own;
  gethostname(own.host.data(), own.host.size() - 1);
  sched_getaffinity(0, sizeof own.cores, &own.cores);
  const std::vector<Whereabouts> ranks = all_.each(own);
  const auto is_neighbour = [&](const Whereabouts& other) { return other.host == own.host; };
  // A launcher may have bound the ranks to cores of their own.
  const auto is_rival = [&](const Whereabouts& other) {
    cpu_set_t common{};
    CPU_AND(&common, &own.cores, &other.cores);
    return is_neighbour(other) && CPU_COUNT(&common) > 0;
  };
  const Index unbound = CPU_COUNT(&own.cores) / std::ranges::count_if(ranks, is_rival);
  const Index within_quota = usable_cores(CPU_SETSIZE) / std::ranges::count_if(ranks, is_neighbour);
  return {.place = static_cast<int>(std::count_if(ranks.begin(), ranks.begin() + all_.rank(), is_neighbour)),
          .cores = static_cast<int>(std::max<Index>(1, std::min(unbound, within_quota)))};
}

int Job::conclude(const Outcome& own, const std::function<void(const std::string&)>& report) && {
  const int rank = all_.rank();
  Team meeting = outcomes_.with_timeout(own.status == 0 ? timeout_seconds_ : patience(rank));
  std::vector<Verdict> verdicts;
  try {
    verdicts = meeting.each(Verdict{own.status, all_.is_quiet() ? 1 : 0});
  } catch (const Error& silence) {
    report(of_rank(rank, own.status == 0 ? silence.what() : own.message));
    all_.abort(own.status == 0 ? static_cast<int>(silence.fault()) : own.status);
  }
  const auto failed =
      std::ranges::find_if(verdicts, [](const Verdict& verdict) { return verdict.status != 0; });
  const int status = failed == verdicts.end() ? 0 : failed->status;
  if (failed - verdicts.begin() == rank) report(rank == 0 ? own.message : of_rank(rank, own.message));

  // Nothing is left to lose once the message is out, and MPICH over TCP now and then hangs as it ends.
  const Alarm alarm(grace_seconds, status);
  try {
    std::ignore = meeting.each(status);
  } catch (const Error&) {
    std::_Exit(status);
  }
  if (!std::ranges::all_of(verdicts, &Verdict::is_quiet)) all_.abort(status);
  meeting = outcomes_ = {};
  all_ = {};
  return status;
}

}  // namespace lamina
