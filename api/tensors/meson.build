# DLPack, for the C API and for both Python modules. It needs no GStreamer.
cpp.has_header('dlpack/dlpack.h', required: true)

tensors_dep = declare_dependency(
  link_with: static_library(
    'tensors',
    'tensor.cpp',
    dependencies: core_dep,
    gnu_symbol_visibility: 'hidden',
    pic: true,
  ),
  dependencies: core_dep,
)
capsule_source = files('capsule.cpp')
