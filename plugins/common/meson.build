gst_dependencies = []
foreach name : ['gstreamer-1.0', 'gstreamer-audio-1.0', 'gstreamer-base-1.0']
  gst_dependencies += dependency(name, version: '>= 1.22', include_type: 'system')
endforeach

common_library = static_library(
  'common',
  'caps.cpp',
  'caps_fields.cpp',
  'memory.cpp',
  'messages.cpp',
  'spectrum_caps.cpp',
  include_directories: root_include,
  dependencies: gst_dependencies,
  pic: true,
)
