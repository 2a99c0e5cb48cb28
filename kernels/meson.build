subdir('toolkit')

kernel_paths = [
  'stft/fused.cu', # first, because it takes the longest
  'channels/mix.cu',
  'channels/pick.cu',
  'channels/reference.cu',
  'channels/tensor_mix.cu',
  'common/probe.cu',
  'convolution/passes.cu',
  'convolution/segments_double.cu',
  'convolution/segments_float.cu',
  'convolution/spectra.cu',
  'demod/demodulate.cu',
  'demod/sideband.cu',
  'fft/array_passes.cu',
  'fir/band.cu',
  'fir/bank.cu',
  'fir/passes.cu',
  'fir/pointwise.cu',
  'fir/slide.cu',
  'framing/gather.cu',
  'istft/any_size.cu',
  'istft/fused.cu',
  'istft/overlap_add.cu',
  'mask/mask.cu',
  'samples/passes.cu',
  'samples/transpose.cu',
  'slots/mend.cu',
  'sos/edges.cu',
  'sos/filter.cu',
  'sos/serial_pass.cu',
  'sos/short_pass.cu',
  'stft/any_size.cu',
  'stft/any_size_iq.cu',
  'stft/any_size_real.cu',
  'stft/long_slices.cu',
  'stft/passes.cu',
  'stft/step_passes.cu',
  'tuner/reception.cu',
  'waterfall/passes.cu',
]
kernel_sources = files(kernel_paths)

cpu_kernel_sources = files(
  'convolution/segments_cpu.cpp',
  'channels/mix_cpu.cpp',
  'channels/pick_cpu.cpp',
  'channels/reference_cpu.cpp',
  'demod/vectors_cpu.cpp',
  'fft/array_passes_cpu.cpp',
  'fft/dft.cpp',
  'fft/lane_dft.cpp',
  'fft/mixed_cost.cpp',
  'fft/mixed_planner.cpp',
  'fft/mixed_tables.cpp',
  'fir/interpolation_cpu.cpp',
  'fir/passes_cpu.cpp',
  'fir/sums_cpu.cpp',
  'fir/tuning_cpu.cpp',
  'framing/gather_cpu.cpp',
  'istft/overlap_add_cpu.cpp',
  'mask/mask_cpu.cpp',
  'samples/transpose_cpu.cpp',
  'samples/vectors_cpu.cpp',
  'sos/recursion_cpu.cpp',
  'sos/tile_cpu.cpp',
  'sos/transfers_cpu.cpp',
  'stft/passes_cpu.cpp',
  'stft/step_passes_cpu.cpp',
  'tuner/reception_cpu.cpp',
  'waterfall/painting_cpu.cpp',
  'waterfall/passes_cpu.cpp',
)
cpu_kernel_dependencies = [dependency('libhwy', include_type: 'system')]

kernel_objects = []
if with_cuda
  foreach path : kernel_paths
    kernel_objects += custom_target(
      input: path,
      output: path.underscorify() + '.o',
      depfile: path.underscorify() + '.d',
      command: [nvcc_command, nvcc_args, '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
    )
  endforeach
endif
