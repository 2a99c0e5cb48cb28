# Finds the CUDA toolkit. nvcc only compiles, so the host's C++ compiler does all the linking.
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
with_cuda = nvcc.found()
if not with_cuda
  cuda_summary = get_option('cuda').disabled() ? 'disabled' : 'nvcc was not found'
  subdir_done()
endif

cuda_version = run_command(nvcc, '--version', check: true).stdout().split('release ')[1].split(',')[0]
if cuda_version.version_compare('< 12')
  cuda_summary = 'CUDA @0@ is older than 12'.format(cuda_version)
  assert(not get_option('cuda').enabled(), cuda_summary)
  with_cuda = false
  subdir_done()
endif

# A dry run names the toolkit's folders, however it was packaged.
cuda_include_args = []
cuda_library_dirs = []
dry_run = run_command(nvcc, '--dryrun', '-c', '-x', 'cu', '/dev/null', check: true).stderr()
foreach line : dry_run.split('\n')
  if line.startswith('#$ INCLUDES=') or line.startswith('#$ LIBRARIES=')
    foreach word : line.split('"')
      if word.startswith('-I')
        cuda_include_args += '-isystem' + word.substring(2)
      elif word.startswith('-L')
        cuda_library_dirs += word.substring(2)
      endif
    endforeach
  endif
endforeach
toolkit_libs = cuda_library_dirs.length() > 0 ? cuda_library_dirs[-1] : '/usr/local/cuda/lib64'
cuda_headers = declare_dependency(
  compile_args: [cuda_include_args, '-DCUDADSP_TOOLKIT_LIBS="@0@"'.format(toolkit_libs)],
)
cuda_runtime = [
  cpp.find_library('cudart_static', dirs: cuda_library_dirs, static: true),
  cpp.find_library('rt'),
]

known_archs = []
foreach name : run_command(nvcc, '--list-gpu-arch', check: true).stdout().split()
  known_archs += name.split('_')[1].to_int()
endforeach
oldest_arch = known_archs[0]

gpu_archs = get_option('gpu_archs')
if gpu_archs == ['all']
  gpu_archs = oldest_arch < 75 ? ['@0@-virtual'.format(oldest_arch)] : []
  foreach arch : [75, 80, 90, 100, 120]
    gpu_archs += arch in known_archs ? [arch.to_string()] : []
  endforeach
elif gpu_archs == []
  cards = []
  nvidia_smi = find_program('nvidia-smi', required: false)
  if nvidia_smi.found()
    query = run_command(nvidia_smi, '--query-gpu=compute_cap', '--format=csv,noheader', check: false)
    foreach card : query.returncode() == 0 ? query.stdout().replace('.', '').split() : []
      cards += card.version_compare('>= 1') ? [card] : []
    endforeach
  endif
  # With no card to go by, the oldest PTX runs on all of them, and a server's H100 starts at once.
  gpu_archs = cards.length() > 0 ? [] : ['@0@-virtual'.format(oldest_arch), '90']
  # A card that is newer than the toolkit gets the nearest PTX.
  foreach card : cards
    nearest = oldest_arch
    foreach arch : known_archs
      if arch > nearest and card.version_compare('>= @0@'.format(arch))
        nearest = arch
      endif
    endforeach
    gpu_archs += nearest.to_string() in gpu_archs ? [] : [nearest.to_string()]
  endforeach
endif

# Each has its PTX, from which the driver compiles for later cards. "80-virtual" has only that.
nvcc_args = []
foreach arch : gpu_archs
  code = arch.endswith('-virtual') ? 'compute_@0@' : '[sm_@0@,compute_@0@]'
  # ccache takes the short form, -gencode, for debug information, and then serves one folder only.
  nvcc_args += ('--generate-code=arch=compute_@0@,code=' + code).format(arch.split('-')[0])
endforeach
cuda_summary = 'CUDA @0@, for @1@'.format(cuda_version, ', '.join(gpu_archs))

nvcc_args += [
  '-std=c++20',
  '-O3',
  '-DCUDADSP_WITH_CUDA=1',
  '--threads=0',
  '--expt-relaxed-constexpr',
  '-Wno-deprecated-gpu-targets',
  '-Xcompiler=-fPIC',
  '-I' + meson.project_source_root(),
]
if get_option('werror')
  nvcc_args += '--Werror=all-warnings'
endif

ccache = find_program('ccache', required: false)
nvcc_command = ccache.found() ? [ccache, nvcc] : [nvcc]
