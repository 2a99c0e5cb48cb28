# Kernels that only tests launch. The simulator builds a library of the same name.
test_kernel_source = files('warp_kernels.cu')
test_kernels = shared_library(
  'test-kernels',
  custom_target(
    input: test_kernel_source,
    output: 'warp_kernels.o',
    depfile: 'warp_kernels.d',
    command: [nvcc_command, nvcc_args, '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
  ),
  dependencies: [cuda_runtime, dependency('dl'), dependency('threads')],
  link_args: '-Wl,--exclude-libs,ALL',
  link_language: 'cpp',
)
