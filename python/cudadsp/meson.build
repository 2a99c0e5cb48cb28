package_files = [
  '__init__.py',
  '_arguments.py',
  '_arrays.py',
  '_convolve.py',
  '_cufft.py',
  '_fir.py',
  '_iir.py',
  '_job.py',
  '_mel.py',
  '_native.pyi',
  '_padding.py',
  '_stft.py',
  '_welch.py',
  'py.typed',
]
python.install_sources(package_files, subdir: 'cudadsp')
# So that the build folder holds a package that can be imported.
foreach name : package_files
  product += import('fs').copyfile(name)
endforeach

# Beside the plugin the module shares its core library, and so runs on the simulator too. In a wheel
# it has a private copy of the parts that it uses, which cannot clash with another release's.
product += python.extension_module(
  '_native',
  package_only ? kernel_objects : [],
  link_with: package_only ? core_archives : [],
  link_whole: [binding, tensors],
  dependencies: [nanobind_dep, unwinding_dep, package_only ? core_libraries : core_dep],
  link_args: '-Wl,--version-script=' + exports_map,
  install: true,
  install_tag: 'python-runtime',
  install_rpath: package_only ? '' : get_option('prefix') / get_option('libdir'),
  subdir: 'cudadsp',
)
meson.add_devenv({'PYTHONPATH': meson.project_build_root() / 'python'}, method: 'prepend')
