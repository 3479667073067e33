/* The suite through the C API, on processes from hiercoll_launch. Settings come from the
 * environment, so HIERCOLL_SHM=0 HIERCOLL_NET=ucx puts every byte on that transport. */
#include "tests/collectives/api_backend.h"
#include "tests/collectives/suite.h"
#include "tests/transports/devices.h"

static unsigned flags_for(const struct options *options)
{
    return options->threads ? HIERCOLL_THREADS : 0;
}

static int run_rank(hiercoll_context *context, void *options)
{
    struct api_group world = api_world(context, nullptr, flags_for(options));
    return suite_run_all(&world.group, options);
}

int main(int argc, char **argv)
{
    struct options options = options_parse(argc, argv);
    hiercoll_launch_options launch = {.struct_size = sizeof launch,
                                      .local_ranks = options.ranks ? options.ranks : 4,
                                      .flags = flags_for(&options),
                                      .before_runtime = test_use_device};
    return hiercoll_launch(&launch, run_rank, &options);
}
