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
