library_sources += files('board.c', 'launch.c', 'local.c', 'rank.c')

# Only PMIx's headers are used here: the MPIs that load hiercoll bring their own libpmix.
pmix = dependency('pmix', required: get_option('pmix'))
if pmix.found()
  library_objects += static_library(
    'hiercoll-pmix',
    'pmix.c',
    c_args: '-DHC_PMIX_LIBDIR="@0@"'.format(pmix.get_variable('libdir')),
    include_directories: internal_include,
    dependencies: pmix.partial_dependency(compile_args: true, includes: true).as_system(),
    gnu_symbol_visibility: 'hidden',
    pic: true,
  )
else
  library_sources += files('no_pmix.c')
endif
