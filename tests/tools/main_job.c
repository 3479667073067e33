/* The plain MPI program that scripts/check-package runs from an installation. */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank, size, sum;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int last = rank;
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Bcast(&last, 1, MPI_INT, size - 1, MPI_COMM_WORLD);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Finalize();
    return last != size - 1 || sum != size * last / 2;
}
