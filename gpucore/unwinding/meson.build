# Every library of ours links its own copy.
unwinding = static_library(
  'unwinding',
  'resume.cpp',
  # A cleanup in these functions would call them again.
  cpp_args: ['-fno-exceptions', '-funwind-tables', '-fno-sanitize=all', '-fno-lto'],
  gnu_symbol_visibility: 'hidden',
  include_directories: root_include,
  dependencies: dependency('dl'),
  pic: true,
)
unwinding_args = ['-Wl,--wrap=_Unwind_Resume,--wrap=__gxx_personality_v0']
unwinding_dep = declare_dependency(link_whole: unwinding, link_args: unwinding_args)

# For a library of ours that calls the C++ code of others.
rebinding_sources = files('rebind.cpp')
