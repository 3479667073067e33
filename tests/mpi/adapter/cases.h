/* What the adapters themselves must get right, as one plain MPI program on two ranks. */
#ifndef HC_TESTS_MPI_ADAPTER_CASES_H
#define HC_TESTS_MPI_ADAPTER_CASES_H

#ifdef HC_STANDARD_ABI
#include <mpi_abi.h>
#else
#include <mpi.h>
#endif

#include "tests/support/watch.h"

#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION < 5
#include <mpi-ext.h>
#define MPI_Allreduce_init MPIX_Allreduce_init
#endif

#define LENGTH(array) ((int)(sizeof(array) / sizeof((array)[0])))

extern int rank, peer;

void test_requests(void);
void test_progress(void);
void test_types(void);
void test_communicators(void);
void test_memory(void);
void test_threads(void);
/* Prints a line for each call, which must be the same with and without hiercoll. */
void print_fallbacks(void);

/* The same layout, nested past what the adapters translate. Frees `type`. */
MPI_Datatype bury(MPI_Datatype type);

/* A sum that is not predefined, on any contiguous run of ints. */
void add_ints(void *left, void *right, int *count, MPI_Datatype *type);

#endif
