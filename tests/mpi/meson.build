mpi_suites = {}
mpi_programs = {'api': [collectives_processes]}
foreach name, mpi : mpi_peers
  mpi_suite = executable(
    'collectives-' + name,
    'collectives.c',
    'mpi_calls.c',
    'mpi_types.c',
    dependencies: [suite_dep, mpi],
    override_options: ['optimization=1'],
  )
  worlds = executable('worlds-' + name, 'worlds.c', dependencies: [test_watch_dep, mpi])
  mpi_suites += {name: mpi_suite}
  mpi_programs += {name: [mpi_suite, worlds, hiercoll_run] + adapter_targets}
endforeach

# Each row: the name, the peers, and the arguments of ./scenario. "shim" is Open MPI 4.1 with the
# preloaded shim. The MPICH family never yields, so it gets few ranks or few calls.
debian = ['ompi4', 'mpich4']
one_node = [
  ['random calls', mpi_names + 'shim', 'suite 2 --cases 300'],
  ['random calls on five ranks', ['ompi4', 'ompi5'], 'suite 5 --seed 5 --cases 100'],
  ['random calls on three ranks', ['mpich4', 'mpich5'], 'suite 3 --seed 6 --cases 20 --threads'],
  ['known kinds of fault', ['ompi4', 'ompi5'], 'suite 3 named'],
  ['known kinds of fault', ['shim', 'mpich4', 'mpich5', 'mvapich', 'impi'], 'suite 2 named'],
  ['threads', mpi_names, 'threads'],
  ['finalize, intercommunicators, idup and fork', mpi_names, 'life_cycle'],
  ['an unsupported op', mpi_names, 'unsupported_op'],
  ['no collectives', debian, 'no_collectives'],
  ['a thousand communicators', debian + 'api', 'many_groups'],
  ['more ranks than cores', ['ompi4', 'api'], 'crowded'],
  ['uneven binding', debian + 'api', 'uneven_binding'],
  ['different settings', debian + 'api', 'different_settings'],
  ['few descriptors', ['ompi4'], 'few_descriptors'],
  ['spawn', ['ompi4', 'shim'], 'spawn'],
  ['a session', ['ompi5', 'mpich4'], 'one_session'],
  ['sessions twice', ['mpich5'], 'sessions_twice'],
]
with_namespaces = [
  ['random calls over UCX', ['ompi4'], 'suite 1,3,2:turn HIERCOLL_NET=ucx --seed 7 --cases 100'],
  ['random calls over the host', ['ompi4', 'ompi5'], 'suite 2,3 HIERCOLL_NET=host --seed 8 --cases 100'],
  ['random calls over UCX', ['mpich4'], 'suite 1,1 HIERCOLL_NET=ucx --seed 9 --cases 100'],
  ['random calls over the host', ['mpich5'], 'suite 1,1 HIERCOLL_NET=host --seed 10 --cases 100'],
  ['known kinds of fault over UCX', ['ompi4'], 'suite 2,1 HIERCOLL_NET=ucx named'],
  ['random calls over TCP', ['ompi4'], 'suite 2,3,1:turn HIERCOLL_NET=tcp --seed 12 --cases 100'],
  ['known kinds of fault over TCP', ['ompi4'], 'suite 2,1 HIERCOLL_NET=tcp named'],
  ['known kinds of fault over TCP', ['mpich4'], 'suite 1,1 HIERCOLL_NET=tcp named'],
  ['known kinds of fault over the host', ['ompi4'], 'suite 1,2 HIERCOLL_NET=host named'],
  ['known kinds of fault over the host', ['mpich4'], 'suite 1,1 HIERCOLL_NET=host --threads named'],
  ['placement on three nodes', ['ompi4'], 'placement'],
  ['different settings across nodes', ['ompi4'], 'different_settings 2,1'],
  ['uneven binding across nodes', ['ompi4'], 'uneven_binding 3,2'],
  ['reproducible bits', ['ompi4'], 'reproducible'],
  ['beside other components', ['ompi4'], 'beside_other_components'],
  ['a full /dev/shm', debian, 'full_dev_shm'],
  ['user and pid namespaces', ['ompi4', 'mpich5'], 'separate_namespaces'],
]

scenario = find_program('scenario')
foreach suite_name, rows : {'mpi': one_node, 'cluster': with_namespaces}
  foreach row : rows
    foreach name : row[1]
      library = name == 'shim' ? 'ompi4' : name
      test(
        '@0@ (@1@)'.format(row[0], name),
        scenario,
        args: [meson.project_build_root(), library] + row[2].split(),
        env: name == 'shim' ? ['HOOK=ompi-shim'] : [],
        depends: mpi_programs.get(library, []),
        suite: suite_name,
        timeout: 180,
        is_parallel: false,
      )
    endforeach
  endforeach
endforeach
subdir('adapter')
