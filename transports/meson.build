plugin_folder = get_option('prefix') / get_option('libdir') / 'hiercoll'

# On its own, so that only this file is compiled with the build's paths.
library_objects += static_library(
  'plugin-loader',
  'plugin.c',
  c_args: [
    '-DHC_BUILD_ROOT="@0@"'.format(meson.project_build_root()),
    '-DHC_PLUGIN_FOLDER="@0@"'.format(plugin_folder),
  ],
  include_directories: internal_include,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
library_sources += files(
  'agree.c',
  'host/host.c',
  'net.c',
)
