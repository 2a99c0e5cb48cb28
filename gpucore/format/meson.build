format_sources = files(
  'channel_list.cpp',
  'output_format.cpp',
  'stream_format.cpp',
)
core_parts += {'format': format_sources}
