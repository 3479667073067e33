examples = {}
foreach name : ['allreduce', 'conjugate_gradient', 'embedding']
  examples += {
    name: executable(
      name,
      name + '.c',
      dependencies: [hiercoll_dep, dependency('threads'), cc.find_library('m')],
      build_by_default: not meson.is_subproject(),
    ),
  }
endforeach
