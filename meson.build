project(
  'gst-cudadsp',
  'cpp',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: [
    'cpp_std=c++20',
    'warning_level=2',
    'debug=false',
    'optimization=2',
    'b_ndebug=true', # or else a recent Meson turns on the checks of libstdc++
    'unity_size=100', # a whole folder
  ],
)

cpp = meson.get_compiler('cpp')
pkgconfig = import('pkgconfig')
root_include = include_directories('.')

# Designated initializers leave out fields on purpose, and "#pragma unroll" is for nvcc.
add_project_arguments('-Wno-missing-field-initializers', '-Wno-unknown-pragmas', language: 'cpp')

with_package = get_option('python_package') != ''
# As pip builds it: the package holds the core's objects, and there is no library.
package_only = with_package and not get_option('plugin')

product = []
subdir('kernels')
subdir('gpucore')
if get_option('plugin') or with_package
  subdir('api/tensors')
endif
if with_package
  subdir('python')
endif
if get_option('plugin')
  subdir('plugins/common')
  subdir('api')
  subdir('plugins')
endif
alias_target('product', product)
if get_option('plugin') and not meson.is_subproject()
  subdir('tests')
  if get_option('extras')
    subdir('benchmarks')
    subdir('examples')
  endif
endif

summary(
  {
    'CPU': true,
    'CUDA': with_cuda ? cuda_summary : 'no: ' + cuda_summary,
  },
  section: 'Backends',
  bool_yn: true,
)
