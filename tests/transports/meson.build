net_harness_dep = declare_dependency(
  link_with: static_library(
    'net-harness',
    'harness.c',
    dependencies: [test_support_dep, hiercoll_internal_dep],
  ),
  dependencies: [test_support_dep, hiercoll_internal_dep],
)
contract = executable('contract', 'contract.c', dependencies: net_harness_dep)
