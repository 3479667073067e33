#include "bootstrap/board.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

enum { PIECE_BYTES = 2000 };

/* Two pieces are enough: a rank makes post n + 2 only after all have made post n + 1, and so have
 * finished reading post n. */
struct hc_board_row {
    _Atomic uint64_t posts;
    atomic_bool gone;
    char pieces[2][PIECE_BYTES];
};

bool hc_board_create(hc_board *board, int size)
{
    void *rows = mmap(nullptr, (size_t)size * sizeof(hc_board_row), PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    *board = (hc_board){.rows = rows, .size = size};
    return rows != MAP_FAILED;
}

void hc_board_destroy(hc_board *board)
{
    munmap(board->rows, (size_t)board->size * sizeof(hc_board_row));
}

void hc_board_mark_gone(hc_board *board, int rank) { atomic_store(&board->rows[rank].gone, true); }

static size_t piece_bytes(const hc_board *board)
{
    size_t left = board->bytes - board->offset;
    return left < PIECE_BYTES ? left : PIECE_BYTES;
}

static void post_piece(hc_board *board)
{
    hc_board_row *row = &board->rows[board->rank];
    board->posts++;
    if (board->bytes)
        memcpy(row->pieces[board->posts % 2], board->mine + board->offset, piece_bytes(board));
    atomic_store(&row->posts, board->posts);
}

static void read_pieces(hc_board *board)
{
    size_t bytes = piece_bytes(board);
    for (int rank = 0; bytes && rank < board->size; rank++)
        memcpy(board->all + (size_t)rank * board->bytes + board->offset,
               board->rows[rank].pieces[board->posts % 2], bytes);
    board->offset += bytes;
}

static int start_allgather(void *self, const void *mine, void *all, size_t bytes, void **pending)
{
    hc_board *board = self;
    board->mine = mine;
    board->all = all;
    board->bytes = bytes;
    board->offset = 0;
    post_piece(board);
    *pending = board;
    return 0;
}

static int test_allgather(void *self, void *, bool *done)
{
    hc_board *board = self;
    bool all_posted = true;
    *done = false;
    for (int rank = 0; rank < board->size; rank++) {
        /* In this order, so that a rank that posted and then left is not taken for lost. */
        bool gone = atomic_load(&board->rows[rank].gone);
        bool posted = atomic_load(&board->rows[rank].posts) >= board->posts;
        if (gone && !posted)
            return -1;
        all_posted &= posted;
    }
    if (!all_posted)
        return 0;
    read_pieces(board);
    *done = board->offset == board->bytes;
    if (!*done)
        post_piece(board);
    return 0;
}

hc_seat hc_board_seat(hc_board *board, int rank)
{
    board->rank = rank;
    return (hc_seat){rank, board->size, {start_allgather, board}, test_allgather};
}
