# What run.py drives the product through.
if not with_package
  subdir_done()
endif
import('python').find_installation(get_option('python_package')).extension_module(
  '_bench',
  'native/batch.cpp',
  'native/batch_tensor.cpp',
  'native/clocked.cpp',
  'native/live.cpp',
  'native/operator.cpp',
  'native/pipeline.cpp',
  link_with: [binding, tensors],
  dependencies: [plugin_dep, nanobind_dep, tbb_dep],
  gnu_symbol_visibility: 'default',  # for the entry points of the pipelines, which ctypes calls
)
