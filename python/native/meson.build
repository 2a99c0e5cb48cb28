binding = static_library(
  'binding',
  'fir.cpp',
  'iir.cpp',
  'interpreter.cpp',
  'layout.cpp',
  'module.cpp',
  'run.cpp',
  'stft.cpp',
  'workers.cpp',
  capsule_source,
  cpp_args: '-DCUDADSP_VERSION="@0@"'.format(meson.project_version()),
  include_directories: root_include,
  dependencies: nanobind_dep,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
exports_map = meson.current_source_dir() / 'exports.map'
