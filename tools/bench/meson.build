# The measuring code, which needs only libc. A program adds one backend to it.
bench_sources = files(
  'cell.c',
  'loop.c',
  'measure.c',
  'options.c',
  'output.c',
  'parse.c',
  'plan.c',
  'probe.c',
  'support.c',
  'sweep.c',
  'turn.c',
  'values.c',
)
bench_dep = declare_dependency(
  link_with: static_library('bench', bench_sources),
  include_directories: include_directories('..'),
)
bench_api_backend = files('api/backend.c')
bench_api_main = files('api/compare.c', 'api/job.c', 'api/main.c')
bench_api_sources = bench_api_backend + bench_api_main
bench_mpi_sources = files('mpi/backend.c', 'mpi/main.c')
