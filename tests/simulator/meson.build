# The core library once more, under its own name, with the simulator in place of the CUDA runtime.
# With this folder on LD_LIBRARY_PATH, every test program and the plugin run on the simulator.
as_cpp = generator(find_program('cp'), output: '@BASENAME@.cpp', arguments: ['@INPUT@', '@OUTPUT@'])

kernel_options = {
  'cpp_args': [
    '-includetests/simulator/intrinsics.h',
    '-DCUDADSP_WITH_CUDA=1',
    '-fno-strict-aliasing',
    '-fvisibility-inlines-hidden',
    '-fno-sanitize=all',
    # Without debug information, ccache serves the sanitizers' builds from the usual one.
    get_option('debug') ? '-g' : '-g0',
    # A card faults on a misaligned access, and the host would not.
    '-fsanitize=alignment',
    '-fsanitize-undefined-trap-on-error',
  ],
  'include_directories': root_include,
  'dependencies': cuda_headers,
}
kernel_overrides = ['optimization=1', 'b_ndebug=false', 'unity=off']
simulated_kernels = static_library(
  'simulated-kernels',
  as_cpp.process(kernel_sources, preserve_path_from: meson.project_source_root()),
  pic: true,
  override_options: kernel_overrides + ['b_sanitize=none'],
  kwargs: kernel_options,
)

# The sanitizers lose track of the stack when fibers switch.
fibers = static_library(
  'fibers',
  'block.cpp',
  'warp.cpp',
  cpp_args: '-fno-sanitize=all',
  include_directories: root_include,
  dependencies: [cuda_headers, boost_context],
  pic: true,
)

simulated_core = shared_library(
  'cudadsp-1.0',
  'loader.cpp',
  'runtime.cpp',
  objects: core_object_files,
  link_whole: [simulated_kernels, fibers],
  include_directories: root_include,
  dependencies: [core_dependencies, boost_context, unwinding_dep],
  link_args: '-Wl,--wrap=dlopen',
  soversion: 0,
)

shared_library(
  'test-kernels',
  as_cpp.process(test_kernel_source, preserve_path_from: meson.project_source_root()),
  link_with: simulated_core,
  override_options: kernel_overrides,
  kwargs: kernel_options,
)

cufft_major = cpp.get_define('CUFFT_VER_MAJOR', prefix: '#include <cufft.h>', dependencies: cuda_headers)
simulated_cufft = shared_library(
  'cufft',
  'cufft.cpp',
  link_with: simulated_core,
  include_directories: root_include,
  dependencies: [core_dependencies, unwinding_dep],
  soversion: cufft_major,
)
