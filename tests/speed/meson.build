# Run by hand: see docs/datatypes.md.
executable('kernel-speed', 'kernels.c', dependencies: hiercoll_internal_dep)

foreach name, streamed : {'bare-cached': 'false', 'bare-streamed': 'true'}
  executable(
    name,
    'bare.c',
    bench_api_main,
    c_args: [bench_launchers, '-DSTREAMED=' + streamed],
    dependencies: [bench_dep, hiercoll_internal_dep],
  )
endforeach
