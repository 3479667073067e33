/* A first allreduce. Run it alone for one rank per core, or under mpirun or srun across nodes. */
#include <hiercoll.h>
#include <stdio.h>

static int rank_main(hiercoll_context *world, void *)
{
    int rank = hiercoll_context_rank(world), size = hiercoll_context_size(world);
    int64_t mine = rank + 1, sum = 0;

    hiercoll_status status =
        hiercoll_allreduce(world, &mine, &sum, 1, HIERCOLL_INT64, HIERCOLL_SUM);
    if (status != HIERCOLL_OK) {
        (void)fprintf(stderr, "allreduce: %s\n", hiercoll_status_string(status));
        return 1;
    }
    if (rank == 0)
        printf("1 + ... + %d = %lld\n", size, (long long)sum);
    return sum != (int64_t)size * (size + 1) / 2;
}

int main(void) { return hiercoll_launch(nullptr, rank_main, nullptr); }
