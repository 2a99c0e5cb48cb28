# What run.py drives the product through.
shared_module(
  'cudadsp-bench',
  'native/batch.cpp',
  'native/batch_tensor.cpp',
  'native/live.cpp',
  'native/operator.cpp',
  'native/pipeline.cpp',
  dependencies: plugin_dep,
)
