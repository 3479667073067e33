# Run by hand: see docs/datatypes.md.
executable('kernel-speed', 'kernels.c', dependencies: hiercoll_internal_dep)

bare_support = static_library(
  'bare-support',
  'bare_support.c',
  bench_api_main,
  c_args: bench_launchers,
  dependencies: [bench_dep, hiercoll_internal_dep],
)
foreach loop, source : {'bare': 'bare.c', 'bare-crowd': 'bare_crowd.c'}
  foreach filling : ['cached', 'streamed', 'direct']
    executable(
      loop + '-' + filling,
      source,
      c_args: '-DFILLING=' + filling.to_upper(),
      link_whole: bare_support,
      dependencies: [bench_dep, hiercoll_internal_dep],
    )
  endforeach
endforeach
