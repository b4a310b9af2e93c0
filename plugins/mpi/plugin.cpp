#include <cstdlib>

#include <lamina/plugin.hpp>

#include "communicator.hpp"

namespace lamina::mpi {
namespace {

/// MPICH finds its launcher by these, which its own mpiexec and `srun --mpi=pmi2` set.
bool launched() { return std::getenv("PMI_FD") != nullptr || std::getenv("PMI_PORT") != nullptr; }

void register_with(Registry& registry) {
  registry.communicators.add("mpi", {launched, [] { return launched() ? open_world() : nullptr; }});
}

}  // namespace

}  // namespace lamina::mpi

LAMINA_PLUGIN("mpi", lamina::mpi::register_with)
