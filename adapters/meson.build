# Everything is built into this one folder, as it is installed into one: the preloaded library
# looks for the adapters beside itself.
adapters_include = include_directories('.')
adapters_dir = get_option('libdir') / 'hiercoll'
dl_dep = cc.find_library('dl')

common_sources = files(
  'common/call.c',
  'common/channel.c',
  'common/communicator.c',
  'common/handle_map.c',
  'common/memory.c',
  'common/operands.c',
  'common/process.c',
  'common/type_decode.c',
  'common/type_predefined.c',
  'common/types.c',
)
shim_sources = files(
  'shim/attach.c',
  'shim/collectives.c',
  'shim/completion.c',
  'shim/handles.c',
  'shim/point_to_point.c',
  'shim/requests.c',
)

# By file name. None is linked to an MPI: each serves libraries of several names.
adapters = {}
preload_args = []

ompi_dep = dependency('ompi-c', required: get_option('ompi'), include_type: 'system')
if ompi_dep.found()
  ompi_headers = ompi_dep.partial_dependency(compile_args: true, includes: true)
  adapters += {'hiercoll-ompi': [shim_sources + files('ompi/family.c'), ompi_headers]}

  ompi_internals = declare_dependency(
    dependencies: ompi_headers,
    compile_args: ['-idirafter', meson.current_source_dir() / 'ompi/missing'],
  )
  if (ompi_dep.version().startswith('4.1.')
      and cc.check_header('ompi/mca/coll/base/coll_base_util.h', dependencies: ompi_internals))
    component_sources = files(
      'ompi/component.c',
      'ompi/direct.c',
      'ompi/family.c',
      'ompi/module.c',
      'ompi/request.c',
    )
    adapters += {'mca_coll_hiercoll': [component_sources, ompi_internals]}
    package = cc.get_define(
      'OPAL_PACKAGE_STRING',
      prefix: '#include <opal_config.h>',
      dependencies: ompi_internals,
    )
    preload_args += '-DHC_COMPONENT_HOST="Open MPI v@0@, package: " @1@ ","'.format(
      ompi_dep.version(),
      package,
    )
  endif
endif

mpich_dep = dependency('mpich', version: '>=4', required: get_option('mpich'), include_type: 'system')
if mpich_dep.found()
  mpich_headers = mpich_dep.partial_dependency(compile_args: true, includes: true)
  adapters += {'hiercoll-mpich': [shim_sources + files('mpich/family.c'), mpich_headers]}
endif

abi_args = ['-DHC_STANDARD_ABI']
if get_option('mpi_abi_include') != ''
  abi_args += ['-idirafter', get_option('mpi_abi_include')]
endif
if cc.has_header('mpi_abi.h', args: abi_args, required: get_option('mpi_abi'))
  abi_headers = declare_dependency(compile_args: abi_args)
  adapters += {'hiercoll-abi': [shim_sources + files('mpich/family.c'), abi_headers]}
endif

adapter_targets = [
  shared_library(
    'hiercoll-preload',
    'preload/entries.c',
    'preload/init.c',
    c_args: preload_args,
    dependencies: dl_dep,
    gnu_symbol_visibility: 'hidden',
    override_options: ['b_sanitize=none'], # it is loaded into shells and the like
    install: true,
    install_dir: adapters_dir,
  ),
]
foreach name, parts : adapters
  adapter_targets += shared_module(
    name,
    common_sources + parts[0],
    name_prefix: '',
    c_args: [lto_args, '-fno-plt'],
    # The host keeps our callbacks after it has closed us.
    link_args: [lto_args, '-Wl,-z,nodelete'],
    dependencies: [parts[1], hiercoll_dep, dl_dep, dependency('threads')],
    gnu_symbol_visibility: 'hidden',
    install: true,
    install_dir: adapters_dir,
    install_rpath: '$ORIGIN/..',
  )
endforeach
