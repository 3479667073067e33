/* Solves A x = b for the five-point Laplacian on a square grid, whose rows are shared out among the
 * ranks. This is pipelined conjugate gradient (Ghysels and Vanroose): an iteration's dot products
 * are one persistent allreduce, which runs while the matrix is applied.
 *
 *     conjugate_gradient [LOCAL_RANKS]       or       mpirun -n 8 conjugate_gradient
 */
#include <hiercoll.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { WIDTH = 48, MOST_ITERATIONS = 1000 };

/* A strip's rows, after a halo row that holds the last row of the strip above. Another halo row
 * follows them. At the edges of the grid, halos stay zero. */
typedef double field[(WIDTH + 2) * WIDTH];

typedef struct solver {
    hiercoll_context *world;
    int first_row, rows, end; /* this rank's points are WIDTH to end - 1 */
    size_t *halo_counts;
    ptrdiff_t *edge_offsets, *halo_offsets;
    field x, r, w, p, s, z, q; /* w = A r, s = A p, z = A s, q = A w */
} solver;

static void check(hiercoll_status status)
{
    if (status == HIERCOLL_OK)
        return;
    (void)fprintf(stderr, "conjugate_gradient: %s\n", hiercoll_status_string(status));
    exit(1);
}

static void plan_strip(solver *self, int rank, int size)
{
    self->first_row = rank * WIDTH / size;
    self->rows = (rank + 1) * WIDTH / size - self->first_row;
    self->end = (self->rows + 1) * WIDTH;
    self->halo_counts = calloc((size_t)size, sizeof(size_t));
    self->edge_offsets = calloc((size_t)size, sizeof(ptrdiff_t));
    self->halo_offsets = calloc((size_t)size, sizeof(ptrdiff_t));
    if (!self->halo_counts || !self->edge_offsets || !self->halo_offsets)
        check(HIERCOLL_ERR_NO_MEMORY);
    if (rank > 0) {
        self->halo_counts[rank - 1] = WIDTH;
        self->edge_offsets[rank - 1] = WIDTH;
    }
    if (rank + 1 < size) {
        self->halo_counts[rank + 1] = WIDTH;
        self->edge_offsets[rank + 1] = self->end - WIDTH;
        self->halo_offsets[rank + 1] = self->end;
    }
}

/* out = A in */
static void apply(const solver *self, double *in, double *out)
{
    hiercoll_call halos = {
        .collective = HIERCOLL_ALLTOALLV,
        .send = {in, .type = HIERCOLL_DOUBLE, .counts = self->halo_counts,
                 .displacements = self->edge_offsets},
        .receive = {in, .type = HIERCOLL_DOUBLE, .counts = self->halo_counts,
                    .displacements = self->halo_offsets},
    };
    check(hiercoll_run(self->world, &halos));
    for (int i = WIDTH; i < self->end; i++) {
        double left = i % WIDTH > 0 ? in[i - 1] : 0, right = i % WIDTH < WIDTH - 1 ? in[i + 1] : 0;
        out[i] = 4 * in[i] - left - right - in[i - WIDTH] - in[i + WIDTH];
    }
}

static double local_dot(const solver *self, const double *a, const double *b)
{
    double sum = 0;
    for (int i = WIDTH; i < self->end; i++)
        sum += a[i] * b[i];
    return sum;
}

static void update(solver *self, double alpha, double beta)
{
    for (int i = WIDTH; i < self->end; i++) {
        self->z[i] = self->q[i] + beta * self->z[i];
        self->s[i] = self->w[i] + beta * self->s[i];
        self->p[i] = self->r[i] + beta * self->p[i];
        self->x[i] += alpha * self->p[i];
        self->r[i] -= alpha * self->s[i];
        self->w[i] -= alpha * self->z[i];
    }
}

/* Starts from x = 0 and r = b, and returns the number of iterations. */
static int solve(solver *self)
{
    double dots[2], alpha = 0, last_norm = 0;
    hiercoll_call sum = {
        .collective = HIERCOLL_ALLREDUCE,
        .op = HIERCOLL_SUM,
        .send = {.data = HIERCOLL_IN_PLACE},
        .receive = {.data = dots, .count = 2, .type = HIERCOLL_DOUBLE},
    };
    hiercoll_request *request;
    check(hiercoll_prepare(self->world, &sum, &request));
    apply(self, self->r, self->w);
    int iteration = 0;
    for (; iteration < MOST_ITERATIONS; iteration++) {
        dots[0] = local_dot(self, self->r, self->r);
        dots[1] = local_dot(self, self->w, self->r);
        check(hiercoll_restart(request));
        apply(self, self->w, self->q);
        check(hiercoll_wait(request));
        if (dots[0] < 1e-16) /* every rank has the same bits, so all stop together */
            break;
        double beta = iteration ? dots[0] / last_norm : 0;
        alpha = dots[0] / (dots[1] - (iteration ? beta * dots[0] / alpha : 0));
        last_norm = dots[0];
        update(self, alpha, beta);
    }
    hiercoll_request_free(request);
    return iteration;
}

static double known_solution(const solver *self, int i)
{
    return (self->first_row * WIDTH + i - WIDTH) % 7;
}

static int rank_main(hiercoll_context *world, void *)
{
    int rank = hiercoll_context_rank(world), size = hiercoll_context_size(world);
    if (size > WIDTH) {
        if (rank == 0)
            (void)fprintf(stderr, "conjugate_gradient: at most %d ranks\n", WIDTH);
        return 1;
    }
    solver self = {.world = world};
    plan_strip(&self, rank, size);
    field wanted = {};
    for (int i = WIDTH; i < self.end; i++)
        wanted[i] = known_solution(&self, i);
    apply(&self, wanted, self.r);

    int iterations = solve(&self);

    double error = 0;
    for (int i = WIDTH; i < self.end; i++)
        error += (self.x[i] - wanted[i]) * (self.x[i] - wanted[i]);
    check(hiercoll_allreduce(world, HIERCOLL_IN_PLACE, &error, 1, HIERCOLL_DOUBLE, HIERCOLL_SUM));
    if (rank == 0)
        printf("%d ranks, %d iterations, error %.1e\n", size, iterations, sqrt(error));
    free(self.halo_counts);
    free(self.edge_offsets);
    free(self.halo_offsets);
    return sqrt(error) < 1e-5 ? 0 : 1;
}

int main(int argc, char **argv)
{
    hiercoll_launch_options options = {.struct_size = sizeof options};
    char *end = "";
    long ranks = argc > 1 ? strtol(argv[1], &end, 10) : 0;
    if (argc > 2 || *end || ranks < 0 || ranks > WIDTH) {
        (void)fprintf(stderr, "usage: conjugate_gradient [LOCAL_RANKS], at most %d\n", WIDTH);
        return 2;
    }
    options.local_ranks = (int)ranks;
    return hiercoll_launch(&options, rank_main, nullptr);
}
