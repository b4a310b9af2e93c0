#include "train/distributed/launcher.hpp"

#include <cstdlib>
#include <optional>

#include <fmt/format.h>

namespace lamina {
namespace {

/// What the environment says of the processes that were started with this one.
struct Launch {
  const char* variable;
  long processes;
};

std::optional<Launch> find_launch() {
  // Slurm comes last: within a job, mpiexec has srun start one helper a host.
  for (const char* variable :
       {"PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* value = std::getenv(variable)) return Launch{variable, std::strtol(value, nullptr, 10)};
  }
  return {};
}

const CommunicatorFactory* launched_communicator(const Registry& registry) {
  for (const std::string& name : registry.communicators.names()) {
    if (const CommunicatorFactory* factory = registry.communicators.find(name); factory->launched())
      return factory;
  }
  return nullptr;
}

Error lone_copies(const Launch& launch, const Registry& registry) {
  const std::vector<std::string> names = registry.communicators.names();
  const std::string why = names.empty() ? "no plugin provides a communicator; install MPICH and build again"
                                        : fmt::format(
                                              "no communicator here ({}) works with it. Use MPICH's mpiexec, "
                                              "which Debian calls mpiexec.mpich",
                                              fmt::join(names, ", "));
  return {Fault::backend,
          fmt::format(
              "a launcher started {} processes ({}), and each would work alone: {}. If they are meant to, "
              "set distributed.communicator=none",
              launch.processes, launch.variable, why)};
}

}  // namespace

bool can_join(const Registry& registry) { return launched_communicator(registry) != nullptr; }

std::unique_ptr<Communicator> open_communicator(const Registry& registry, const std::string& wanted) {
  const std::optional<Launch> launch = find_launch();
  if (wanted == "none" || (launch && launch->processes <= 1 && wanted == "auto")) return nullptr;
  const CommunicatorFactory* factory =
      wanted == "auto" ? launched_communicator(registry) : registry.communicators.find(wanted);
  std::unique_ptr<Communicator> opened = factory != nullptr ? factory->open() : nullptr;
  if (launch && launch->processes > (opened ? opened->size() : 1)) throw lone_copies(*launch, registry);
  return opened;
}

}  // namespace lamina
