library_dependencies += dependency('hwloc')
library_sources += files(
  'log.c',
  'status.c',
)
