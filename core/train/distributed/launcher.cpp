#include "train/distributed/launcher.hpp"

#include <algorithm>
#include <cstdlib>

#include <fmt/format.h>

namespace lamina {

Launch find_launch() {
  // Slurm comes last: within a job, mpiexec has srun start one helper a host.
  for (const char* variable :
       {"PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* value = std::getenv(variable))
      return {variable, static_cast<int>(std::strtol(value, nullptr, 10))};
  }
  return {};
}

const CommunicatorFactory* launched_communicator(const Registry& registry, const std::string& wanted) {
  const Launch launch = find_launch();
  if (wanted == "none" || (launch.processes <= 1 && !launch.variable.empty())) return nullptr;
  for (const std::string& name : registry.communicators.names()) {
    const CommunicatorFactory* factory = registry.communicators.find(name);
    if ((wanted == "auto" || wanted == name) && factory->launched()) return factory;
  }
  if (launch.processes > 1) throw lone_copies(launch, registry);
  return nullptr;
}

bool can_join(const Registry& registry) {
  return std::ranges::any_of(registry.communicators.names(), [&](const std::string& name) {
    return registry.communicators.find(name)->launched();
  });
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

}  // namespace lamina
