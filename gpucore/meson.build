# The sources by folder. A unity build compiles each folder's as one file.
core_parts = {'cpu-kernels': cpu_kernel_sources, 'text': files('text.cpp')}
core_dependencies = [
  dependency('dl'),
  dependency('threads'),
  cpu_kernel_dependencies,
]

subdir('unwinding')
subdir('runtime')
subdir('design')
subdir('format')
if not package_only
  subdir('files')
endif
subdir('operators')

if with_cuda
  core_dependencies += cuda_headers
endif

# The objects apart from the library, because the tests link them against a simulated card too.
core_archives = [workers]
foreach name, sources : core_parts
  core_archives += static_library(
    name,
    sources,
    cpp_args: ['-DCUDADSP_WITH_CUDA=@0@'.format(with_cuda.to_int()), '-fno-semantic-interposition'],
    include_directories: root_include,
    dependencies: core_dependencies,
    pic: true,
    # Highway includes a kernel's file again for each instruction set.
    override_options: name == 'cpu-kernels' ? ['unity=off'] : [],
  )
endforeach

core_object_files = []
foreach archive : core_archives
  core_object_files += archive.extract_all_objects(recursive: false)
endforeach

core_libraries = [core_dependencies, with_cuda ? cuda_runtime : []]
if package_only
  subdir_done()
endif

core_library = shared_library(
  'cudadsp-1.0',
  kernel_objects,
  objects: core_object_files,
  dependencies: [core_libraries, unwinding_dep],
  # Our CUDA runtime must not stand in for the application's.
  link_args: '-Wl,--exclude-libs,ALL',
  soversion: 0,
  install: true,
)
product += core_library
core_dep = declare_dependency(link_with: core_library, include_directories: root_include)
meson.override_dependency('cudadsp-1.0', core_dep)

custom_target(
  output: 'cudadsp-1.0',
  # The library is linked anew whenever a header changes.
  input: [core_library, 'cudadsp.h'],
  command: [find_program('../scripts/gather-headers'), '@OUTPUT@', cpp.cmd_array()],
  install: true,
  install_dir: get_option('includedir'),
)
pkgconfig.generate(
  name: 'cudadsp-1.0',
  description: 'Filters and transforms on CUDA or the CPU, for C++20',
  libraries: ['-L${libdir}', '-lcudadsp-1.0'],
  subdirs: 'cudadsp-1.0',
)
