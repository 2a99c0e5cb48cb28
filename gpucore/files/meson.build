core_sources += files(
  'cells.cpp',
  'coe.cpp',
  'complex_numerals.cpp',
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
  'sound_file.cpp',
  'table.cpp',
)
core_dependencies += dependency('nlohmann_json', include_type: 'system')
core_dependencies += dependency('sndfile', include_type: 'system')
