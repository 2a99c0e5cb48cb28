# In a build by pip, meson-python puts the Python that runs pip in place of the option's.
python = import('python').find_installation(get_option('python_package'), pure: false)

nanobind_root = run_command(
  python,
  ['-c', 'import nanobind; print(nanobind.__path__[0], end="")'],
  check: true,
).stdout()
nanobind_headers = declare_dependency(
  compile_args: [
    '-isystem' + nanobind_root / 'include',
    '-isystem' + nanobind_root / 'ext/robin_map/include',
  ],
  dependencies: python.dependency(include_type: 'system'),
)
nanobind_dep = declare_dependency(
  link_with: static_library(
    'nanobind',
    nanobind_root / 'src/nb_combined.cpp',
    cpp_args: ['-DNDEBUG', '-DNB_COMPACT_ASSERTIONS', '-fno-strict-aliasing', '-w'],
    dependencies: nanobind_headers,
    gnu_symbol_visibility: 'hidden',
    pic: true,
  ),
  dependencies: nanobind_headers,
)

subdir('native')
subdir('cudadsp')
