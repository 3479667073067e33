mpi_suites = {}
foreach name, mpi : mpi_peers
  mpi_suites += {
    name: executable(
      'collectives-' + name,
      'collectives.c',
      'mpi_calls.c',
      'mpi_types.c',
      dependencies: [suite_dep, mpi],
      override_options: ['optimization=1'],
    ),
    'worlds-' + name: executable('worlds-' + name, 'worlds.c', dependencies: [test_watch_dep, mpi]),
  }
endforeach
