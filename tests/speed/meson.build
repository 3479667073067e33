# Run by hand: see docs/datatypes.md.
executable('kernel-speed', 'kernels.c', dependencies: hiercoll_internal_dep)

foreach filling : ['cached', 'streamed', 'direct']
  executable(
    'bare-' + filling,
    'bare.c',
    bench_api_main,
    c_args: [bench_launchers, '-DFILLING=' + filling.to_upper()],
    dependencies: [bench_dep, hiercoll_internal_dep],
  )
endforeach
