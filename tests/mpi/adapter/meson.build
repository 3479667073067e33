run_cases = find_program('run-cases')
adapter_test_options = {
  'suite': 'mpi',
  'is_parallel': false,
  'timeout': 120,
  'depends': adapter_targets,
}

# Each row: the library, hiercoll-run's --mpi, and how to compile for it.
adapter_hosts = []
foreach name, mpi : mpi_peers
  adapter_hosts += [[name, 'auto', mpi]]
  if name in ['mpich5', 'impi'] and 'hiercoll-abi' in adapters
    link = run_command(peer, 'flags', name, 'link', check: true).stdout().strip().split('\n')
    abi_library = import('fs').parent(link[0]) / 'libmpi_abi.so.1'
    abi = declare_dependency(dependencies: abi_headers, link_args: [abi_library, link[1]])
    adapter_hosts += [[name, 'abi', abi]]
  endif
endforeach

adapter_programs = {}
foreach host : adapter_hosts
  name = host[1] == 'auto' ? host[0] : 'abi-' + host[0]
  program = executable(
    'cases-' + name,
    'communicators.c',
    'fallbacks.c',
    'main.c', 'memory.c',
    'progress.c',
    'requests.c',
    'types.c',
    dependencies: [test_watch_dep, host[2]],
    override_options: ['optimization=0'],
  )
  adapter_programs += {name: program}
  foreach adapter : name == 'ompi4' ? ['auto', 'ompi-shim'] : [host[1]]
    # Intel MPI does not check arguments.
    foreach kind : ['cases', 'threads'] + (host[0] == 'impi' ? [] : ['fallbacks'])
      test(
        'adapter-@0@-@1@-@2@'.format(kind, host[0], adapter),
        run_cases,
        args: [hiercoll_run, host[0], adapter, kind, program],
        kwargs: adapter_test_options,
      )
    endforeach
  endforeach
endforeach

foreach host : [['ompi4', 'auto', 'openmpi'], ['ompi4', 'ompi-shim', 'openmpi'], ['mpich4', 'auto', 'mpich']]
  compiler = find_program('mpifort.' + host[2], required: false)
  if compiler.found()
    test(
      'adapter-fortran-@0@-@1@'.format(host[0], host[1]),
      run_cases,
      args: [hiercoll_run, host[0], host[1], 'fortran', compiler.full_path()],
      kwargs: adapter_test_options,
    )
  endif
endforeach

if 'ompi4' in adapter_programs and 'mpich4' in adapter_programs
  test(
    'adapter-launch',
    find_program('test-launch'),
    args: [hiercoll_run, adapter_programs['ompi4'], adapter_programs['mpich4']],
    kwargs: adapter_test_options,
  )
endif
