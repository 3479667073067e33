hiercoll_library = shared_library(
  'hiercoll',
  link_whole: hiercoll_internal,
  dependencies: library_dependencies,
  link_args: '-Wl,--exclude-libs,libinih.a',
  version: meson.project_version(),
  install: true,
)
hiercoll_dep = declare_dependency(link_with: hiercoll_library, include_directories: api_include)
install_headers('hiercoll.h')
