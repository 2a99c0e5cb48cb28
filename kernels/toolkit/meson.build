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

# Machine code for the common cards. The driver compiles the nearest older PTX for all others.
gpu_archs = get_option('gpu_archs')
nvcc_args = []
if gpu_archs.length() == 0
  oldest = run_command(nvcc, '--list-gpu-arch', check: true).stdout().split()[0]
  nvcc_args += [
    '-gencode=arch=@0@,code=@0@'.format(oldest),
    '-gencode=arch=@0@,code=sm_80'.format(oldest),
    '-gencode=arch=compute_90,code=[sm_90,compute_90]',
  ]
  cuda_summary = 'CUDA @0@, for every card from @1@'.format(cuda_version, oldest)
else
  foreach arch : gpu_archs
    nvcc_args += '-gencode=arch=compute_@0@,code=[sm_@0@,compute_@0@]'.format(arch)
  endforeach
  cuda_summary = 'CUDA @0@, for @1@'.format(cuda_version, ', '.join(gpu_archs))
endif

nvcc_args += [
  '-std=c++20',
  '-O3',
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
