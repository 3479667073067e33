library_sources += files('choose.c', 'scalar.c')

instruction_sets = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  instruction_sets += {
    'avx2': ['-mavx2', '-mf16c'],
    'avx512': ['-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl', '-mf16c'],
  }
endif
kernel_args = get_option('b_sanitize') == 'none' ? [] : ['-DHC_SHARED_LOOPS']
foreach name, flags : instruction_sets
  library_objects += static_library(
    'kernels-' + name,
    'vector.c',
    c_args: flags + kernel_args + ['-DHC_KERNELS=hc_kernels_' + name],
    include_directories: internal_include,
    gnu_symbol_visibility: 'hidden',
    pic: true,
  )
endforeach
