/* Stands in for a header that ompi/op/op.h includes and Debian does not install. */
#define OMPI_INT_2_FINT(value) ((MPI_Fint)(value))
