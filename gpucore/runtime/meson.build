runtime_sources = files(
  'block_cache.cpp',
  'buffer.cpp',
  'cpu/device.cpp',
  'device.cpp',
  'device_memory.cpp',
  'exit_gate.cpp',
  'frame_fifo.cpp',
  'host_copy.cpp',
  'link.cpp',
  'memory_pool.cpp',
  'pending_work.cpp',
  'queue.cpp',
)
cuda_runtime_sources = files(
  'cuda/allocator.cpp',
  'cuda/cufft_library.cpp',
  'cuda/device.cpp',
  'cuda/driver.cpp',
  'cuda/gate.cpp',
  'cuda/interop.cpp',
  'cuda/launch.cpp',
  'cuda/queue.cpp',
)
core_parts += {'runtime': runtime_sources + (with_cuda ? cuda_runtime_sources : [])}

# oneTBB's templates hand tasks between threads in ways that the sanitizers misread.
tbb_dep = dependency('tbb', include_type: 'system')
core_dependencies += tbb_dep
workers = static_library(
  'workers',
  'workers.cpp',
  cpp_args: '-fno-sanitize=all',
  include_directories: root_include,
  dependencies: tbb_dep,
  pic: true,
)
