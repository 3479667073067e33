#ifndef TUNE_OPTIONS_H
#define TUNE_OPTIONS_H

#include <stddef.h>

enum { TUNE_MOST_SIZES = 128 };

typedef enum tune_mpi { TUNE_AUTO, TUNE_NO_MPI, TUNE_OPEN_MPI, TUNE_MPICH, TUNE_MPIS } tune_mpi;

extern const char *const tune_mpi_names[TUNE_MPIS];

typedef struct tune_options {
    unsigned collectives;                      /* a bit for each */
    size_t sizes[TUNE_MOST_SIZES], size_count; /* rising, and whole doubles */
    double budget;                             /* seconds */
    const char *output;
    size_t ranks;
    tune_mpi mpi;
} tune_options;

/* Returns COMMAND_PROCEED or an exit status. */
int tune_options_parse(tune_options *options, int argc, char **argv);

#endif
