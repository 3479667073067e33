# The tests and their serial reference. They reach the system under test through backend.h alone.
suite = static_library(
  'test-suite',
  'bits_tests.c',
  'data_tests.c',
  'element.c',
  'layout.c',
  'life_cycle_tests.c',
  'pattern.c',
  'progress_tests.c',
  'random_cases.c',
  'region.c',
  'side.c',
  'soak.c',
  'spec.c',
  'suite.c',
  'trial.c',
  dependencies: test_watch_dep,
  override_options: ['optimization=2'],
)
suite_dep = declare_dependency(link_with: suite, dependencies: [test_watch_dep, cc.find_library('m')])

api_backend = static_library('test-api-backend', 'api_backend.c', dependencies: test_support_dep)

# Only for the names of the algorithms does this one look inside the library.
collectives_threads = executable(
  'collectives-threads',
  'threads.c',
  link_with: api_backend,
  dependencies: [suite_dep, test_support_dep, hiercoll_internal_dep],
)
collectives_processes = executable(
  'collectives-processes',
  'processes.c',
  link_with: api_backend,
  dependencies: [suite_dep, test_support_dep, hiercoll_dep],
)

# Each row: the suites, and the arguments.
foreach name, row : {
  'random calls': [['unit'], ['--cases', '400']],
  'random small calls': [['unit', 'threads'], ['--seed', '2', '--cases', '200', '--most-bytes', '20000']],
  'known kinds of fault': [['unit'], ['named']],
  'forced algorithms': [['unit'], ['forced_algorithms']],
  'progress': [
    ['threads'],
    ['receive_drives_pending_collective', 'hundreds_of_requests', 'groups_left_unfreed'],
  ],
  'threads on their own contexts': [['unit', 'threads'], ['threads_on_their_own_groups']],
  'a thousand contexts': [['unit'], ['--nodes', 'aab', 'fast_path_returns_after_many_groups']],
}
  test(name, collectives_threads, args: row[1], suite: row[0], timeout: 180, is_parallel: false)
endforeach

foreach name, row : {
  'random calls on processes': [[], ['--ranks', '5', '--seed', '3']],
  'random calls on processes over UCX': [
    ['HIERCOLL_SHM=0', 'HIERCOLL_NET=ucx', 'UCX_TLS=self,tcp', 'UCX_NET_DEVICES=lo'],
    ['--ranks', '3', '--seed', '4'],
  ],
  'random calls on processes over TCP': [
    ['HIERCOLL_SHM=0', 'HIERCOLL_NET=tcp', 'HIERCOLL_TCP_INTERFACE=lo'],
    ['--ranks', '4', '--seed', '11'],
  ],
  'known kinds of fault on processes': [[], ['--ranks', '3', 'named']],
  'a short soak': [[], ['--ranks', '3', '--soak', '--cases', '400', '--most-bytes', '100000']],
}
  if not name.contains('UCX') or ucx.found()
    test(name, collectives_processes, env: row[0], args: row[1], suite: 'mpi', timeout: 120, is_parallel: false)
  endif
endforeach
