#pragma once

#include "train/distributed/crew.hpp"
#include "train/distributed/settings.hpp"

namespace lamina {

/// A rank's share of its host.
struct HostShare {
  int place = 0;  ///< Among the host's ranks.
  int cores = 0;  ///< 0 for a process that has the host to itself.
};

/// How one process's work ended.
struct Outcome {
  int status = 0;
  std::string message;
};

/// The processes that a launcher started, from when they meet to when they end.
class Job {
 public:
  /// Returns nothing for a process that works alone, and then no communicator has been opened.
  [[nodiscard]] static std::optional<Job> join(const Registry& registry, const DistributedSettings& settings);

  [[nodiscard]] const Team& all() const { return all_; }
  // Every rank must call these two.
  [[nodiscard]] Crew form_crew(const DistributedSettings& settings) const;
  [[nodiscard]] HostShare share_host() const;

  /// Ends the job with the first failure of any rank, which one rank passes to `report`. Returns the status
  /// to exit with, or else aborts, if other ranks are still at work. No team of the job's may be left.
  [[nodiscard]] int conclude(const Outcome& own, const std::function<void(const std::string&)>& report) &&;

 private:
  Job(Team all, double timeout_seconds);

  Team all_;
  Team outcomes_;  ///< Free whatever the others are in the middle of.
  double timeout_seconds_;
};

}  // namespace lamina
