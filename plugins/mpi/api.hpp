#pragma once

#include <mpi.h>

#include "on_demand/library.hpp"

namespace lamina::mpi {

struct Failure {
  [[noreturn]] static void raise(const char* call, int status);
};

/// MPICH's library, under the name that the system has for it.
[[nodiscard]] on_demand::Library load_mpich();

struct Api {
  on_demand::Library library = load_mpich();
  LAMINA_FUNCTION(MPI_Abort);
  LAMINA_FUNCTION(MPI_Comm_dup);
  LAMINA_FUNCTION(MPI_Comm_free);
  LAMINA_FUNCTION(MPI_Comm_rank);
  LAMINA_FUNCTION(MPI_Comm_set_errhandler);
  LAMINA_FUNCTION(MPI_Comm_size);
  LAMINA_FUNCTION(MPI_Comm_split);
  LAMINA_FUNCTION(MPI_Error_string);
  LAMINA_FUNCTION(MPI_Finalize);
  LAMINA_FUNCTION(MPI_Iallgather);
  LAMINA_FUNCTION(MPI_Iallgatherv);
  LAMINA_FUNCTION(MPI_Iallreduce);
  LAMINA_FUNCTION(MPI_Ialltoall);
  LAMINA_FUNCTION(MPI_Ibcast);
  LAMINA_FUNCTION(MPI_Init_thread);
  LAMINA_FUNCTION(MPI_Ireduce_scatter_block);
  LAMINA_FUNCTION(MPI_Test);
};

/// Loads the library on the first call. Its transports hook signals and memory as they load, which a run of
/// one process is spared.
[[nodiscard]] const Api& api();

}  // namespace lamina::mpi
