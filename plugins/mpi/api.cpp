#include "api.hpp"

#include <array>

namespace lamina::mpi {

on_demand::Library load_mpich() {
  // Debian renames it, so that Open MPI can be installed beside it.
  try {
    return {"MPICH", "libmpich.so.12"};
  } catch (const Error&) {
    return {"MPICH (libmpich.so.12 or libmpi.so.12)", "libmpi.so.12"};
  }
}

const Api& api() {
  static const Api loaded;
  return loaded;
}

void Failure::raise(const char* call, int status) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  api().MPI_Error_string.quietly(status, text.data(), &length);
  throw Error(Fault::other, fmt::format("{} failed: {}", call, text.data()));
}

}  // namespace lamina::mpi
