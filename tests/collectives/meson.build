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
