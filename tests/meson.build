gtest = dependency('gtest', required: get_option('tests'))
gmock = dependency('gmock', required: get_option('tests'))
gst_check = dependency('gstreamer-check-1.0', required: get_option('tests'), include_type: 'system')
if not (gtest.found() and gmock.found() and gst_check.found())
  subdir_done()
endif

if with_cuda
  subdir('kernels')
endif

if with_cuda and get_option('simulator')
  # Not a compiler check, whose "no" Meson would remember after the package was installed.
  boost_context = dependency('boost', modules: 'context', required: get_option('tests'))
  if boost_context.found()
    subdir('simulator')
  endif
endif

test_dependencies = [gtest, gmock, gst_check, plugin_dep]
test_support = static_library(
  'test-support',
  'support/backends.cpp',
  'support/harness.cpp',
  'support/main.cpp',
  'support/playback.cpp',
  'support/signals.cpp',
  'support/sos_reference.cpp',
  dependencies: test_dependencies,
)
test_dependencies += declare_dependency(link_with: test_support)

glib_annotations = static_library(
  'glib-annotations',
  'support/glib_annotations.cpp',
  dependencies: gst_check,
  cpp_args: '-fno-sanitize=all',
)
if get_option('b_sanitize') == 'thread'
  test_dependencies += declare_dependency(link_whole: glib_annotations)
endif

# Unoptimised and many files at a time, since compiling the cases would otherwise take longer than
# running them. Each file therefore has a namespace of its own.
test_options = {
  'dependencies': test_dependencies,
  'override_options': ['optimization=0', 'unity=on', 'unity_size=14'],
}

executable('print-filter', 'tools/print_filter.cpp', dependencies: core_dep)
executable('find-card', 'tools/find_card.cpp', dependencies: core_dep)

subdir('hosts')
if soapy.found()
  subdir('receiver')
endif
subdir('fuzz')
subdir('core')
subdir('elements')
