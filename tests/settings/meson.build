settings_tests = {
  'settings': executable(
    'test_settings',
    'test_settings.c',
    c_args: '-DVERSION_1="@0@"'.format(meson.current_source_dir() / 'version-1.ini'),
    dependencies: [hiercoll_internal_dep, cmocka],
  ),
}
report_parser = dependency('jansson', required: get_option('tests'))
if report_parser.found()
  settings_tests += {
    'report': executable(
      'test_report',
      'test_report.c',
      dependencies: [hiercoll_internal_dep, cmocka, report_parser],
    ),
  }
endif

foreach name, program : settings_tests
  test(name, program, suite: 'unit', timeout: 30)
  test(name + '-locale', find_program('with-decimal-comma'), args: program, suite: 'tools', timeout: 30)
endforeach
