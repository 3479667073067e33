# Objects in every build, so that they keep compiling and are linted. scripts/fuzz links them.
fuzzing = get_option('c_args').contains('-fsanitize=fuzzer-no-link')
foreach name, helpers : {'dte': type_model, 'settings': []}
  target = static_library(
    'fuzz-' + name,
    [name + '.c', helpers],
    c_args: fuzzing ? ['-fno-sanitize=fuzzer-no-link'] : [], # only the library's coverage counts
    dependencies: hiercoll_internal_dep,
  )
  if fuzzing
    executable(
      'fuzz-' + name,
      link_whole: target,
      link_args: '-fsanitize=fuzzer',
      dependencies: hiercoll_internal_dep,
    )
  endif
endforeach
