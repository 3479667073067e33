simgrid = dependency('simgrid', required: false)
if not simgrid.found()
  subdir_done()
endif

# SimGrid loads the program and calls its main once for each rank.
simulate = shared_module(
  'simulate',
  'host.c',
  'simulate.c',
  name_prefix: '',
  c_args: ['-isystem', simgrid.get_variable('includedir') / 'smpi'],
  include_directories: internal_include,
  dependencies: [hiercoll_dep, simgrid],
)

test(
  'simgrid',
  find_program('../../scripts/simulate'),
  args: ['table', '13', '8', '40000', '3000000'],
  env: {'BUILD': meson.project_build_root()},
  depends: simulate,
  suite: 'mpi',
  timeout: 60,
)
