# Each has the names of one element, so a unity build leaves them apart.
element_sources = files(
  'elements/batch/batch.cpp',
  'elements/batch/unbatch.cpp',
  'elements/channels/mix.cpp',
  'elements/channels/reference.cpp',
  'elements/demod.cpp',
  'elements/fft.cpp',
  'elements/fir/channelizer.cpp',
  'elements/fir/filter.cpp',
  'elements/fir/resample.cpp',
  'elements/istft.cpp',
  'elements/mask.cpp',
  'elements/sos/element.cpp',
  'elements/sources/rawiqparse.cpp',
  'elements/sources/sigmfsink.cpp',
  'elements/sources/sigmfsrc.cpp',
  'elements/stft/element.cpp',
  'elements/stft/mel_spectrogram.cpp',
  'elements/tuner.cpp',
  'elements/waterfall/element.cpp',
  'plugin.cpp',
)
plugin_parts = {
  # What soapysrc needs too.
  'basics': files(
    'base/negotiation.cpp',
    'base/property.cpp',
    'base/settings.cpp',
    'base/shared_state.cpp',
    'base/timeline.cpp',
    'elements/sources/raw_buffers.cpp',
  ),
  'base': files(
    'base/element.cpp',
    'base/error_drain.cpp',
    'base/file_jobs.cpp',
    'base/idle_settings.cpp',
    'base/neighbours.cpp',
    'base/outlet.cpp',
    'base/planes.cpp',
    'base/positions.cpp',
    'base/processor.cpp',
    'base/read_ahead.cpp',
    'base/segments.cpp',
    'base/slots/describer.cpp',
    'base/slots/keeper.cpp',
    'base/slots/messages.cpp',
    'base/stream.cpp',
    'base/stream_changes.cpp',
    'base/stream_events.cpp',
    'base/timekeeper.cpp',
  ),
  'helpers': files(
    'elements/batch/batcher.cpp',
    'elements/batch/batcher_output.cpp',
    'elements/batch/couriers.cpp',
    'elements/batch/feed.cpp',
    'elements/batch/feed_events.cpp',
    'elements/batch/feed_pace.cpp',
    'elements/batch/feed_replay.cpp',
    'elements/batch/inbox.cpp',
    'elements/batch/inlet.cpp',
    'elements/batch/interleave.cpp',
    'elements/batch/lane.cpp',
    'elements/batch/pacer.cpp',
    'elements/batch/pads.cpp',
    'elements/batch/port.cpp',
    'elements/batch/sources.cpp',
    'elements/batch/splitter.cpp',
    'elements/channels/speakers.cpp',
    'elements/sos/properties.cpp',
    'elements/sos/tuner.cpp',
    'elements/sources/byte_seeking.cpp',
    'elements/sources/capture_times.cpp',
    'elements/sources/iq_stream.cpp',
    'elements/stft/spectrum_message.cpp',
    'elements/waterfall/axes.cpp',
    'elements/waterfall/pen.cpp',
    'elements/waterfall/picture_outlet.cpp',
    'elements/waterfall/preroll.cpp',
    'elements/waterfall/rulers.cpp',
    'elements/waterfall/video_choice.cpp',
  ),
}

plugin_dependencies = [api_dep, core_dep, gst_dependencies]
plugin_dependencies += dependency('pangocairo', include_type: 'system')

# Pango's libraries must all come from one place. Conda's Python would supply its own for any that
# the plugin does not name itself, and the plugin would then fail to load.
pango_ft2 = dependency('pangoft2').get_variable('libdir') / 'libpangoft2-1.0.so'

plugin_args = [
  '-DPACKAGE="@0@"'.format(meson.project_name()),
  '-DVERSION="@0@"'.format(meson.project_version()),
]
# Optimising instrumented code takes minutes, and the plugin does no arithmetic to repay them.
plugin_overrides = get_option('b_sanitize') == 'none' ? [] : ['optimization=0']

part_objects = {}
foreach name, sources : plugin_parts
  archive = static_library(
    name,
    sources,
    cpp_args: plugin_args,
    dependencies: plugin_dependencies,
    override_options: plugin_overrides,
    pic: true,
  )
  part_objects += {name: archive.extract_all_objects(recursive: false)}
endforeach
plugin_objects = [part_objects['basics'], part_objects['base'], part_objects['helpers']]

plugin = shared_library(
  'gstcudadsp',
  element_sources,
  objects: plugin_objects,
  cpp_args: plugin_args,
  dependencies: [plugin_dependencies, unwinding_dep],
  override_options: plugin_overrides + ['unity=off'],
  link_args: '-Wl,--push-state,--no-as-needed,@0@,--pop-state'.format(pango_ft2),
  install: true,
  install_dir: get_option('libdir') / 'gstreamer-1.0',
  install_rpath: '$ORIGIN/..',
)
plugin_dep = declare_dependency(link_with: plugin, dependencies: plugin_dependencies)
product += plugin
meson.add_devenv({'GST_PLUGIN_PATH': meson.current_build_dir()}, method: 'prepend')

# For GST_PLUGIN_STATIC_REGISTER. It is installed apart from the plugin, which a linker would prefer.
static_plugin = static_library(
  'gstcudadsp',
  objects: [plugin.extract_all_objects(recursive: false), plugin_objects],
  link_whole: unwinding,
  install: true,
)
meson.override_dependency(
  'gstcudadsp',
  declare_dependency(
    link_with: static_plugin,
    link_args: unwinding_args,
    dependencies: plugin_dependencies,
  ),
)
pkgconfig.generate(
  name: 'gstcudadsp',
  description: 'The cudadsp plugin, to link into a program',
  libraries: ['-L${libdir}', '-lgstcudadsp', '-lstdc++', '-lm', '-ldl'] + unwinding_args,
  requires: [
    'gstreamer-cudadsp-1.0',
    'cudadsp-1.0',
    'gstreamer-audio-1.0',
    'gstreamer-base-1.0',
    'pangocairo',
  ],
)

# A file of its own, so that the rest loads where SoapySDR is not installed.
soapy = dependency('SoapySDR', version: '>= 0.8', required: false, include_type: 'system')
if soapy.found()
  product += shared_library(
    'gstcudadspsoapy',
    'elements/soapy/receiver.cpp',
    'elements/soapy/soapysrc.cpp',
    rebinding_sources,
    objects: part_objects['basics'],
    cpp_args: plugin_args,
    dependencies: [api_dep, core_dep, gst_dependencies, soapy, unwinding_dep],
    install: true,
    install_dir: get_option('libdir') / 'gstreamer-1.0',
    install_rpath: '$ORIGIN/..',
  )
endif
