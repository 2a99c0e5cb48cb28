# DLPack, for the C API and for both Python modules. It needs no GStreamer.
cpp.has_header('dlpack/dlpack.h', required: true)

tensors = static_library(
  'tensors',
  'tensor.cpp',
  include_directories: root_include,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
tensors_dep = declare_dependency(link_with: tensors, dependencies: package_only ? [] : core_dep)
capsule_source = files('capsule.cpp')
