/* Prints how long MPI_Init and MPI_Finalize took on rank 0, in milliseconds. */
#include <mpi.h>
#include <stdio.h>
#include <time.h>

static double milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

int main(int argc, char **argv)
{
    int rank;
    double start = milliseconds();
    MPI_Init(&argc, &argv);
    double initialised = milliseconds();
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Finalize();
    if (rank == 0)
        printf("%.2f %.2f\n", initialised - start, milliseconds() - initialised);
    return 0;
}
