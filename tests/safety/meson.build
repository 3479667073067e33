wrap = '-Wl,--wrap=@0@'
observed = []
foreach name : ['hc_log', 'clock_gettime', 'sem_clockwait']
  observed += wrap.format(name)
endforeach
injected = []
foreach name : '''malloc calloc realloc reallocarray aligned_alloc posix_memalign strdup free
    mmap64 munmap madvise memfd_create posix_fallocate64 fallocate64 fchmod fstat64 stat64 open64
    fopen64 pthread_create hwloc_bitmap_alloc hwloc_topology_init hwloc_topology_load'''.split()
  injected += wrap.format(name)
endforeach

safety_dep = declare_dependency(
  link_whole: static_library('safety', 'observe.c', 'work.c', dependencies: test_support_dep),
  link_args: observed,
  dependencies: [test_support_dep, hiercoll_internal_dep, cmocka],
)

faults = executable('faults', 'faults.c', 'inject.c', link_args: injected, dependencies: safety_dep)
test('injected faults', faults, suite: 'unit', timeout: 180, is_parallel: false)

foreach name, suites : {
  'arguments': ['unit'],
  'buffers': ['unit'],
  'diagnosis': ['unit', 'threads'],
  'requests': ['unit', 'threads'],
  'routines': ['unit'],
}
  program = executable('test_' + name, 'test_' + name + '.c', dependencies: safety_dep)
  test(name, program, suite: suites, timeout: 120, is_parallel: false)
endforeach

processes = executable('processes', 'processes.c', dependencies: safety_dep)
foreach name : ['killed', 'limits', 'surroundings', 'other_user'] + (ucx.found() ? ['killed_over_ucx'] : [])
  test(
    'processes, ' + name,
    processes,
    args: name,
    env: ['HIERCOLL_UCX_TLS=tcp', 'HIERCOLL_UCX_NET_DEVICES=lo'],
    depends: built_plugins,
    suite: 'mpi',
    timeout: 120,
    is_parallel: false,
  )
endforeach

foreach name : ['ompi4', 'mpich4']
  if name in mpi_peers
    program = executable('mpi-errors-' + name, 'mpi_errors.c', dependencies: [test_watch_dep, mpi_peers[name]])
    test(
      'errors reach the error handler (@0@)'.format(name),
      find_program('mpi-errors'),
      args: [name, hiercoll_run, program],
      depends: adapter_targets,
      suite: 'mpi',
      timeout: 120,
      is_parallel: false,
    )
  endif
endforeach

test('the slot protocol', find_program('check-slots'), suite: 'tools', timeout: 180)

test(
  'random calls read nothing uninitialised',
  find_program('memcheck'),
  args: [collectives_threads, '--cases', '200', '--most-bytes', '300000'],
  suite: 'tools',
  timeout: 180,
  is_parallel: false,
)

executable('memory', 'memory.c', 'work.c', dependencies: [test_watch_dep, hiercoll_dep])
