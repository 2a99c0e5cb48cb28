subdir('toolkit')

kernel_paths = [
  'sos/trip.cu', # first, because it takes the longest
  'common/probe.cu',
  'common/sample_passes.cu',
  'demod/demodulate.cu',
  'fft/array_passes.cu',
  'fir/bank.cu',
  'fir/decimator.cu',
  'fir/passes.cu',
  'framing/gather.cu',
  'istft/fused.cu',
  'istft/overlap_add.cu',
  'mask/mask.cu',
  'waterfall/waterfall.cu',
  'sos/edges.cu',
  'stft/fused.cu',
  'stft/pass_kernels.cu',
]
kernel_sources = files(kernel_paths)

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
