core_sources += files(
  'buffer.cpp',
  'cpu/device.cpp',
  'device.cpp',
  'device_memory.cpp',
  'frame_fifo.cpp',
  'memory_pool.cpp',
  'pending_work.cpp',
  'queue.cpp',
)
core_cuda_sources += files(
  'cuda/allocator.cpp',
  'cuda/cufft_library.cpp',
  'cuda/device.cpp',
  'cuda/driver.cpp',
  'cuda/exit_gate.cpp',
  'cuda/interop.cpp',
  'cuda/launch.cpp',
  'cuda/queue.cpp',
)

# oneTBB's templates hand tasks between threads in ways that the sanitizers misread.
core_dependencies += declare_dependency(
  link_with: static_library(
    'workers',
    'workers.cpp',
    cpp_args: '-fno-sanitize=all',
    include_directories: root_include,
    dependencies: dependency('tbb', include_type: 'system'),
    pic: true,
  ),
)
