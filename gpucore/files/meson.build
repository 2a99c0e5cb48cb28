files_sources = files(
  'archive_file.cpp',
  'byte_source.cpp',
  'cells.cpp',
  'coe.cpp',
  'complex_numerals.cpp',
  'document.cpp',
  'equalizer.cpp',
  'equalizer_arguments.cpp',
  'equalizer_channels.cpp',
  'equalizer_text.cpp',
  'exports.cpp',
  'file.cpp',
  'growing_file.cpp',
  'heading.cpp',
  'iq_wav.cpp',
  'literal.cpp',
  'npy.cpp',
  'numbers.cpp',
  'raw_samples.cpp',
  'recordings.cpp',
  'scan.cpp',
  'sections.cpp',
  'sigmf.cpp',
  'sigmf_writer.cpp',
  'sos_source.cpp',
  'sound_file.cpp',
  'table.cpp',
)
core_parts += {'files': files_sources}
core_dependencies += dependency('libarchive', include_type: 'system')
core_dependencies += dependency('nlohmann_json', include_type: 'system')
core_dependencies += dependency('sndfile', include_type: 'system')
