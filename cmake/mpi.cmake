# stepscope-mpi, which is built only where MPI is installed.
