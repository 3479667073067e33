test(
  'verdict',
  executable('test_verdict', 'test_verdict.c', dependencies: [tune_dep, cmocka]),
  suite: 'unit',
  timeout: 30,
)
if report_parser.found()
  test(
    'survey',
    executable('test_survey', 'test_survey.c', dependencies: [hiercoll_dep, test_support_dep, report_parser]),
    suite: 'unit',
    timeout: 120,
  )
endif

test('info', find_program('info.sh'), args: hiercoll_info, suite: 'tools', timeout: 60)
test(
  'surface',
  find_program('surface.sh'),
  args: [
    meson.project_version(),
    hiercoll_library,
    hiercoll_archive,
    hiercoll_bench,
    hiercoll_info,
    hiercoll_run,
    hiercoll_tune['hiercoll-tune'],
  ],
  suite: 'tools',
  timeout: 60,
)

tune_test = find_program('tune.sh')
tune_arguments = [hiercoll_tune['hiercoll-tune'], hiercoll_info]
test('tune', tune_test, args: tune_arguments, suite: 'tools', is_parallel: false, timeout: 60)
foreach mpi, peer_name : {'openmpi': 'ompi4', 'mpich': 'mpich4'}
  if 'hiercoll-tune-' + mpi in hiercoll_tune
    test(
      'tune-' + mpi,
      tune_test,
      args: tune_arguments + peer_name,
      depends: hiercoll_tune['hiercoll-tune-' + mpi],
      suite: 'mpi',
      is_parallel: false,
      timeout: 120,
    )
  endif
endforeach
