#pragma once

#include <lamina/communicator.hpp>

namespace lamina::mpi {

/// Starts MPI, and returns the communicator of all ranks. MPI ends with the last of it and its parts.
[[nodiscard]] std::unique_ptr<Communicator> open_world();

}  // namespace lamina::mpi
