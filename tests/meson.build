cmocka = dependency('cmocka', required: get_option('tests'))
if not cmocka.found()
  subdir_done()
endif

subdir('support')
subdir('unit')
subdir('speed')
subdir('settings')
subdir('checker')
subdir('collectives')
subdir('mpi')
subdir('transports')
subdir('tools')
