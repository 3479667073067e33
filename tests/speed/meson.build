# Run by hand: see docs/datatypes.md.
executable('kernel-speed', 'kernels.c', dependencies: hiercoll_internal_dep)
