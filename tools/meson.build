hiercoll_run = executable(
  'hiercoll-run',
  'run/main.c',
  c_args: '-DHC_INSTALLED_ADAPTERS="@0@/hiercoll"'.format(tool_rpath.replace('$ORIGIN', '.')),
  include_directories: adapters_include,
  install: true,
)
install_man('../docs/man/hiercoll-run.1')

# The benchmark's programs lie beside hiercoll-run, where --compare looks for them.
subdir('bench')
bench_launchers = []
hiercoll_bench_mpi = {}
foreach mpi : [['openmpi', 'ompi-c', 'ompi'], ['mpich', 'mpich', 'mpich']]
  # Debian gives each MPI's launcher a name of its own.
  launcher = find_program('mpiexec.' + mpi[0], required: false)
  bench_launchers += '-DHC_@0@_LAUNCHER="@1@"'.format(
    mpi[0].to_upper(),
    launcher.found() ? 'mpiexec.' + mpi[0] : 'mpiexec',
  )
  mpi_dep = dependency(mpi[1], required: get_option(mpi[2]), include_type: 'system')
  if mpi_dep.found()
    hiercoll_bench_mpi += {
      mpi[0]: executable(
        'hiercoll-bench-' + mpi[0],
        bench_mpi_sources,
        dependencies: [bench_dep, mpi_dep],
        install: true,
      ),
    }
  endif
endforeach
hiercoll_bench = executable(
  'hiercoll-bench',
  bench_api_sources,
  c_args: bench_launchers,
  dependencies: [bench_dep, hiercoll_dep, cc.find_library('m')],
  install: true,
  install_rpath: tool_rpath,
)
install_man('../docs/man/hiercoll-bench.1')

command_dep = declare_dependency(
  link_with: static_library('command', 'command.c', include_directories: api_include),
  include_directories: include_directories('.'),
  dependencies: [bench_dep, hiercoll_dep, cc.find_library('m')],
)
hiercoll_info = executable(
  'hiercoll-info',
  files('info/explain.c', 'info/main.c', 'info/options.c'),
  dependencies: command_dep,
  install: true,
  install_rpath: tool_rpath,
)

tune_dep = declare_dependency(
  link_with: static_library(
    'tune',
    files('tune/contest.c', 'tune/options.c', 'tune/session.c', 'tune/verdict.c'),
    dependencies: command_dep,
  ),
  dependencies: command_dep,
)
tune_builds = {'hiercoll-tune': ['tune/main.c', []]}
foreach name, module : {'openmpi': 'ompi-c', 'mpich': 'mpich'}
  if name in hiercoll_bench_mpi
    tune_builds += {
      'hiercoll-tune-' + name: ['tune/mpi_main.c', dependency(module, include_type: 'system')],
    }
  endif
endforeach
hiercoll_tune = {}
foreach name, parts : tune_builds
  hiercoll_tune += {
    name: executable(
      name,
      parts[0],
      bench_api_backend,
      dependencies: [tune_dep, parts[1]],
      install: true,
      install_rpath: tool_rpath,
    ),
  }
endforeach
install_man('../docs/man/hiercoll-info.1', '../docs/man/hiercoll-tune.1')
