# stepscope-mpi, which is built only where MPI is installed. It is the program with another main.
option(STEPSCOPE_MPI "Build stepscope-mpi if MPI is found" ON)
if(STEPSCOPE_MPI)
  find_package(MPI COMPONENTS C QUIET)
endif()
if(NOT STEPSCOPE_MPI OR NOT MPI_C_FOUND)
  message(STATUS "stepscope-mpi is not built. It needs MPI, such as libmpich-dev, and STEPSCOPE_MPI=ON.")
  return()
endif()

file(GLOB mpi_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/mpi/*.c)
add_executable(stepscope-mpi ${mpi_sources})
target_link_libraries(stepscope-mpi PRIVATE stepscope_commands MPI::MPI_C)
install(TARGETS stepscope-mpi)
