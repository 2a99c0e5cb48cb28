python = import('python').find_installation(required: false)
python_headers = python.found() ? python.dependency(required: false) : dependency('', required: false)
if not python_headers.found()
  subdir_done()
endif

python.install_sources('gstcudadsp.py', pure: false)
product += shared_module(
  '_gstcudadsp',
  'module.cpp',
  capsule_source,
  name_prefix: '',
  name_suffix: 'abi3.so',
  cpp_args: '-DPy_LIMITED_API=0x030a0000',
  gnu_symbol_visibility: 'hidden',
  dependencies: [
    api_dep,
    tensors_dep,
    unwinding_dep,
    python_headers.partial_dependency(compile_args: true, includes: true).as_system(),
  ],
  install: true,
  install_dir: python.get_install_dir(pure: false),
  install_rpath: get_option('prefix') / get_option('libdir'),
)
meson.add_devenv(
  {'PYTHONPATH': [meson.current_source_dir(), meson.current_build_dir()]},
  method: 'prepend',
)
