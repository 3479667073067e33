net_harness_dep = declare_dependency(
  link_with: static_library(
    'net-harness',
    'harness.c',
    dependencies: [test_support_dep, hiercoll_internal_dep],
  ),
  dependencies: [test_support_dep, hiercoll_internal_dep],
)
contract = executable('contract', 'contract.c', dependencies: net_harness_dep)
test('transport-host', contract, env: ['HIERCOLL_NET=host'], suite: 'unit', timeout: 60)

net_job = executable('job', 'job.c', dependencies: [test_watch_dep, hiercoll_dep])
built_plugins = []
foreach _, plugin : net_plugins
  built_plugins += plugin
endforeach

on_loopback = ['HIERCOLL_TCP_INTERFACE=lo', 'HIERCOLL_UCX_TLS=tcp', 'HIERCOLL_UCX_NET_DEVICES=lo']
own_cases = {
  'tcp': {'tcp-strangers': [contract, ['strangers'], 'unit']},
  'ucx': {'choice': [executable('choice', 'choice.c', dependencies: net_harness_dep), [], 'unit']},
}
foreach net, cases : own_cases
  if net not in net_plugins
    continue
  endif
  cases += {
    net: [contract, [], 'unit'],
    net + '-vanish': [contract, ['vanish'], 'unit'],
    net + '-killed': [find_program('killed-rank'), [net_job], 'tools'],
  }
  foreach name, row : cases
    test(
      'transport-' + name,
      row[0],
      args: row[1],
      env: on_loopback + ['HIERCOLL_NET=' + net],
      depends: built_plugins,
      suite: row[2],
      is_parallel: false,
      timeout: 60,
    )
  endforeach
endforeach

if 'ucx' in net_plugins and 'verbs' in net_plugins
  rdma_checks = []
  rdma_programs = [contract]
  if get_option('b_sanitize') != 'none' or 'ompi4' not in mpi_suites
    rdma_checks = ['contract']
  else
    rdma_programs += [net_job, collectives_processes, collectives_threads]
    rdma_programs += [mpi_suites['ompi4'], hiercoll_run] + adapter_targets
  endif
  test(
    'rdma',
    find_program('rdma'),
    args: [meson.project_build_root()] + rdma_checks,
    depends: built_plugins + rdma_programs,
    suite: 'rdma',
    is_parallel: false,
    timeout: 600,
  )
endif
