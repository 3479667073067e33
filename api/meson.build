version_script = meson.current_source_dir() / 'hiercoll.map'
hiercoll_library = shared_library(
  'hiercoll',
  link_whole: hiercoll_internal,
  dependencies: library_dependencies,
  link_args: [lto_args, '-Wl,--version-script=' + version_script],
  link_depends: version_script,
  version: meson.project_version(),
  install: true,
)

# An archive has no hidden symbols, so the objects become one in which all others are local.
objcopy = run_command(cc.cmd_array(), '-print-prog-name=objcopy', check: true).stdout().strip()
merged_object = custom_target(
  input: hiercoll_internal,
  output: 'merged.o',
  command: [
    cc.cmd_array(), plain_link_args, '-r', '-nostdlib',
    '-o', '@OUTPUT@', '-Wl,--whole-archive', '@INPUT@',
  ],
)
public_object = custom_target(
  input: merged_object,
  output: 'hiercoll.o',
  command: [
    objcopy, '--wildcard', '--keep-global-symbol=hiercoll_*',
    '--remove-section=.gnu.lto_*', '--remove-section=.gnu.debuglto_*',
    '@INPUT@', '@OUTPUT@',
  ],
)
hiercoll_archive = static_library('hiercoll', public_object, install: true)

hiercoll_dep = declare_dependency(link_with: hiercoll_library, include_directories: api_include)
hiercoll_static_dep = declare_dependency(
  link_with: hiercoll_archive,
  include_directories: api_include,
  dependencies: library_dependencies,
)
meson.override_dependency('hiercoll', hiercoll_dep, static: false)
meson.override_dependency('hiercoll', hiercoll_static_dep, static: true)

install_headers('hiercoll.h')

# Flags rather than Requires.private, which would have every user install hwloc's and inih's .pc
# files, and a static link their dependencies' development files too.
private_flags = []
foreach needed : library_dependencies
  if needed.type_name() == 'pkgconfig'
    private_flags += ['-L' + needed.get_variable('libdir'), '-l' + needed.name()]
  else
    private_flags += needed
  endif
endforeach
import('pkgconfig').generate(
  hiercoll_library,
  libraries_private: private_flags,
  description: 'Hierarchical collectives over shared memory, UCX and RDMA verbs',
)

# For programs in bindir. It is relative, so an installed tree can be moved.
tool_rpath = '$ORIGIN' / run_command(
  'realpath', '--canonicalize-missing', '--no-symlinks',
  '--relative-to', get_option('prefix') / get_option('bindir'),
  get_option('prefix') / get_option('libdir'),
  check: true,
).stdout().strip()
