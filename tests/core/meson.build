core_test_sources = files(
  'any_size_test.cpp',
  'array_fft_test.cpp',
  'buffer_test.cpp',
  'channelizer_test.cpp',
  'convolver_test.cpp',
  'channels_test.cpp',
  'equalizer_text_test.cpp',
  'fft_test.cpp',
  'fir_channels_test.cpp',
  'fir_engine_test.cpp',
  'fir_filter_test.cpp',
  'fir_retune_test.cpp',
  'iir_design_test.cpp',
  'istft_test.cpp',
  'layouts_test.cpp',
  'matrix_test.cpp',
  'mel_test.cpp',
  'numbers_test.cpp',
  'resampler_test.cpp',
  'row_fft_test.cpp',
  'samples_test.cpp',
  'sections_file_test.cpp',
  'sos_accuracy_test.cpp',
  'sos_channels_test.cpp',
  'sos_filter_test.cpp',
  'sos_layout_test.cpp',
  'sos_non_finite_test.cpp',
  'sos_recording_test.cpp',
  'sos_retune_test.cpp',
  'sos_state_test.cpp',
  'sos_zero_phase_test.cpp',
  'speech_test.cpp',
  'stft_clips_test.cpp',
  'stft_reference.cpp',
  'stft_test.cpp',
  'tuner_test.cpp',
  'waterfall_test.cpp',
)

core_test_dependencies = test_dependencies + cpu_kernel_dependencies
if with_cuda
  core_test_sources += files('warp_test.cpp')
  core_test_dependencies += declare_dependency(link_with: test_kernels, dependencies: cuda_headers)
endif

executable(
  'core-tests',
  core_test_sources,
  kwargs: test_options + {'dependencies': core_test_dependencies},
)
