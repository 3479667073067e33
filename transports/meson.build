library_sources += files('shm/arena.c', 'shm/channel.c', 'shm/heap.c')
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
  'keeper.c',
  'net.c',
)

# By name: the plugins that are built, and what each is made of.
net_plugins = {}
plugin_parts = {
  'tcp': [files('tcp/connect.c', 'tcp/open.c', 'tcp/stream.c', 'tcp/transfer.c'), []],
}

ucx = dependency('ucx', version: '>=1.10', required: get_option('ucx'))
if ucx.found()
  plugin_parts += {'ucx': [files('ucx/open.c', 'ucx/peer.c', 'ucx/transfer.c'), [ucx]]}
endif

ibverbs = dependency('libibverbs', version: '>=1.11', required: get_option('verbs'))
rdmacm = dependency('librdmacm', required: get_option('verbs'))
if ibverbs.found() and rdmacm.found()
  verbs_sources = files(
    'verbs/connect.c',
    'verbs/device.c',
    'verbs/group.c',
    'verbs/inflow.c',
    'verbs/message.c',
    'verbs/open.c',
    'verbs/outflow.c',
    'verbs/queues.c',
    'verbs/ring.c',
    'verbs/transfer.c',
  )
  plugin_parts += {'verbs': [verbs_sources, [ibverbs, rdmacm, dependency('hwloc')]]}
endif

foreach name, parts : plugin_parts
  net_plugins += {
    name: shared_library(
      'hiercoll-' + name,
      parts[0],
      files('../core/log.c', 'agree.c'),
      dependencies: parts[1],
      include_directories: internal_include,
      gnu_symbol_visibility: 'hidden',
      install: true,
      install_dir: plugin_folder,
    ),
  }
endforeach
