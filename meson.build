project(
  'hiercoll',
  'c',
  version: '0.1.0',
  license: 'BSD-3-Clause',
  meson_version: '>=0.61',
  default_options: ['warning_level=2', 'buildtype=debugoptimized', 'optimization=3'],
)

cc = meson.get_compiler('c')
oldest = {'gcc': '16', 'clang': '22'}
if cc.get_id() not in oldest or cc.version().version_compare('<' + oldest[cc.get_id()])
  error('hiercoll needs GCC @0@ or Clang @1@, not @2@ @3@: name one in CC'.format(
    oldest['gcc'], oldest['clang'], cc.get_id(), cc.version()))
endif

add_project_arguments(
  # Not as c_std, which takes this value only from Meson 1.4.
  '-std=c23',
  '-D_GNU_SOURCE',
  '-DHC_VERSION="@0@"'.format(meson.project_version()),
  # Fused multiply-add would make a reduction's bits depend on the instruction set.
  '-ffp-contract=off',
  '-Wshadow',
  '-Wstrict-prototypes',
  '-Wmissing-prototypes',
  '-Wvla',
  language: 'c',
)

# Adapters, tools and examples get the public header alone.
api_include = include_directories('api')
internal_include = include_directories('.', 'api')

# A small call crosses several files, and inlining across them saves it up to 30 ns. Only the shared
# library and the adapters are linked that way: for every test it would take minutes.
optimized = cc.get_id() == 'gcc' and get_option('b_sanitize') == 'none'
lto_args = optimized ? ['-flto=auto', '-ffat-lto-objects'] : []
plain_link_args = optimized ? ['-fno-lto'] : []

# Each folder adds to these.
library_sources = []
library_objects = []
library_dependencies = [dependency('threads'), cc.find_library('m'), cc.find_library('dl')]

subdir('algorithms')
subdir('transports')
subdir('core')
subdir('bootstrap')

hiercoll_internal = static_library(
  'hiercoll-internal',
  library_sources,
  link_whole: library_objects,
  c_args: lto_args + ['-fno-plt'],
  include_directories: internal_include,
  dependencies: library_dependencies,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
hiercoll_internal_dep = declare_dependency(
  link_with: hiercoll_internal,
  link_args: plain_link_args,
  include_directories: internal_include,
  dependencies: library_dependencies,
)

subdir('api')
subdir('adapters')
subdir('tools')
subdir('examples')
if get_option('tests').enabled() or (get_option('tests').auto() and not meson.is_subproject())
  subdir('tests')
endif
