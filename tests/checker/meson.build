checker_dep = declare_dependency(
  link_with: static_library(
    'checker',
    files('checker.c', 'memory.c', 'semantics.c', 'steps.c', 'sweep.c', 'symbols.c', 'world.c'),
    dependencies: hiercoll_internal_dep,
  ),
  dependencies: hiercoll_internal_dep,
)

foreach name : ['blocks', 'mistakes', 'reductions', 'table']
  test(
    'checker-' + name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: [checker_dep, cmocka]),
    suite: 'unit',
    timeout: 300,
  )
endforeach

executable('explain', 'explain.c', dependencies: checker_dep)
