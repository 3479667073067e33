test(
  'launch',
  executable('test-launch', 'launch.c', dependencies: [hiercoll_internal_dep, cmocka]),
  suite: 'tools',
  is_parallel: false,
  timeout: 60,
)

faulty_bench = executable(
  'faulty-bench',
  bench_api_sources + files('faults.c'),
  c_args: bench_launchers,
  link_args: '-Wl,--wrap=hiercoll_run',
  dependencies: [bench_dep, hiercoll_dep, cc.find_library('m')],
)

# name: suite, script, arguments
bench_tests = {
  'bench-options': ['tools', 'options.sh', [hiercoll_bench]],
  'bench-results': ['tools', 'results.sh', [hiercoll_bench, faulty_bench]],
  'bench-summary': ['tools', 'summary.sh', []],
  'examples': ['tools', 'examples.sh', ['local', meson.project_build_root()]],
}
if pmix.found()
  bench_tests += {
    'examples-pmix': ['mpi', 'examples.sh', ['pmix', meson.project_build_root(), faulty_bench]],
    'examples-cluster': ['cluster', 'examples.sh', ['cluster', meson.project_build_root()]],
  }
endif
if hiercoll_bench_mpi.keys().length() == 2
  bench_tests += {'bench-mpi': ['mpi', 'mpi.sh', [meson.project_build_root()]]}
endif
bench_programs = [hiercoll_bench, hiercoll_run, adapter_targets]
foreach name, program : examples + hiercoll_bench_mpi
  bench_programs += program
endforeach
foreach name, row : bench_tests
  test(
    name,
    find_program(row[1]),
    args: row[2],
    depends: bench_programs,
    suite: row[0],
    is_parallel: false,
    timeout: 120,
  )
endforeach
