core_sources += files(
  'cells.cpp',
  'coe.cpp',
  'document.cpp',
  'equalizer_text.cpp',
  'exports.cpp',
  'file.cpp',
  'heading.cpp',
  'literal.cpp',
  'npy.cpp',
  'numbers.cpp',
  'raw_samples.cpp',
  'scan.cpp',
  'sections.cpp',
  'sigmf.cpp',
  'sos_source.cpp',
  'table.cpp',
)
core_dependencies += dependency('nlohmann_json', include_type: 'system')
