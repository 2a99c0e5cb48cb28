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
  'scan.cpp',
  'sections.cpp',
  'table.cpp',
)
