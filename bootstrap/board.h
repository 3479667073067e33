/* The out-of-band exchange of forked ranks: anonymous shared memory, which can't be left behind. */
#ifndef HC_BOOTSTRAP_BOARD_H
#define HC_BOOTSTRAP_BOARD_H

#include "bootstrap/launch.h"

typedef struct hc_board_row hc_board_row;

/* Made before forking. Only the rows are shared; the rest is each rank's own. */
typedef struct hc_board {
    hc_board_row *rows;
    int rank, size;
    uint64_t posts;
    const char *mine; /* the pending exchange */
    char *all;
    size_t bytes, offset;
} hc_board;

bool hc_board_create(hc_board *board, int size);
void hc_board_destroy(hc_board *board);
hc_seat hc_board_seat(hc_board *board, int rank);
/* Fails every exchange that still needs `rank`. */
void hc_board_mark_gone(hc_board *board, int rank);

#endif
