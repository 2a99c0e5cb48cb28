# The C API, with plugins/common. As a library of its own it gives a process one allocator type,
# whether the application or the plugin loads it first.
api_include = include_directories('.')
api_header = files('gst/cudadsp-batch.h', 'gst/cudadsp.h')
api_library = shared_library(
  'gstcudadsp-1.0',
  'batch.cpp',
  'buffers.cpp',
  'dlpack.cpp',
  link_whole: common_library,
  dependencies: [tensors_dep, gst_dependencies, unwinding_dep],
  soversion: 0,
  install: true,
  install_rpath: '$ORIGIN',
)
api_dep = declare_dependency(
  link_with: api_library,
  include_directories: api_include,
  dependencies: gst_dependencies[0],
)
meson.override_dependency('gstreamer-cudadsp-1.0', api_dep)

install_headers(api_header, subdir: 'gstreamer-cudadsp-1.0/gst')
pkgconfig.generate(
  name: 'gstreamer-cudadsp-1.0',
  description: 'Device buffers in and out of gst-cudadsp pipelines',
  libraries: ['-L${libdir}', '-lgstcudadsp-1.0'],
  requires: 'gstreamer-1.0',
  subdirs: 'gstreamer-cudadsp-1.0',
)

if find_program('g-ir-scanner', required: get_option('introspection')).found() and dependency(
  'gobject-introspection-1.0',
  required: get_option('introspection'),
).found()
  product += import('gnome').generate_gir(
    api_library,
    sources: api_header,
    namespace: 'GstCudaDsp',
    nsversion: '1.0',
    identifier_prefix: 'GstCudaDsp',
    symbol_prefix: 'gst_cuda_dsp',
    includes: 'Gst-1.0',
    header: 'gst/cudadsp.h',
    export_packages: 'gstreamer-cudadsp-1.0',
    # A meta's type can only be registered after gst_init.
    extra_args: ['--quiet', '--add-init-section=extern void gst_init(void*, void*); gst_init(0, 0);'],
    fatal_warnings: get_option('werror'),
    install: true,
  )
endif

subdir('python')
