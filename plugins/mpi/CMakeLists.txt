# Only the header is needed: MPICH is loaded when a launcher has started the program.
find_package(PkgConfig REQUIRED)
pkg_check_modules(LAMINA_MPICH QUIET mpich)
if(NOT LAMINA_MPICH_FOUND)
  message(STATUS "Leaving out the mpi plugin: MPICH was not found")
  return()
endif()

find_package(Threads REQUIRED)
lamina_add_plugin(mpi api.cpp communicator.cpp narrow_sum.cpp plugin.cpp session.cpp)
target_include_directories(lamina_mpi SYSTEM PRIVATE ${LAMINA_MPICH_INCLUDE_DIRS})
target_compile_definitions(lamina_mpi PRIVATE MPICH_SKIP_MPICXX)
target_link_libraries(lamina_mpi PRIVATE lamina_on_demand Threads::Threads)
