# Needs no hiercoll, so plain MPI programs can use it too.
test_watch = static_library('test-watch', 'footprint.c', 'watch.c', include_directories: internal_include)
test_watch_dep = declare_dependency(
  link_with: test_watch,
  include_directories: internal_include,
  dependencies: dependency('threads'),
)

# Ranks as threads. Add hiercoll_dep or hiercoll_internal_dep.
test_support = static_library('test-support', 'fabric.c', 'job.c', dependencies: test_watch_dep)
test_support_dep = declare_dependency(link_with: test_support, dependencies: test_watch_dep)

peer = find_program('../../scripts/peer')
fake_cluster = find_program('../../scripts/fake-cluster')

# How to compile for each MPI library that is installed.
mpi_names = ['ompi4', 'mpich4', 'ompi5', 'mpich5', 'mvapich', 'impi']
mpi_peers = {}
foreach name : meson.is_cross_build() ? [] : mpi_names
  compile = run_command(peer, 'flags', name, 'compile', check: false)
  if compile.returncode() == 0
    link = run_command(peer, 'flags', name, 'link', check: true)
    mpi_peers += {
      name: declare_dependency(
        compile_args: compile.stdout().strip().split('\n'),
        link_args: link.stdout().strip().split('\n'),
      ),
    }
  endif
endforeach
