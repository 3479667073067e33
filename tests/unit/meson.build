type_model = files('type_model.c')

foreach name, helpers : {'dte': type_model, 'kernels': [], 'user_ops': []}
  program = executable(
    'test_' + name,
    ['test_' + name + '.c', helpers],
    dependencies: [hiercoll_internal_dep, cmocka],
  )
  test(name, program, suite: 'unit', timeout: 60)
endforeach
