# Programs and modules that load us in their own order, for tests/pipelines/test_loading.py.
add_languages('c', native: false)
gst_core = gst_dependencies[0]

alias_target(
  'test-hosts',
  executable('late-host', 'late_host.c', dependencies: dependency('dl')),
  executable('catching-host', 'catching_host.cpp', dependencies: core_dep),
  shared_module('pipeline-job', 'pipeline_job.c', dependencies: gst_core),
  shared_module(
    'static-plugin-job',
    'pipeline_job.c',
    c_args: '-DSTATIC_PLUGIN',
    dependencies: dependency('gstcudadsp'),
  ),
)
