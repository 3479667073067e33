library_dependencies += dependency('hwloc')
# Linked statically and not exported, so that it can't meet an application's own copy.
inih = dependency('inih', static: true)
library_dependencies += inih
library_sources += files(
  'alloc.c',
  'backstop.c',
  'blocking.c',
  'check.c',
  'context.c',
  'executor.c',
  'executor_memory.c',
  'executor_network.c',
  'job.c',
  'notice.c',
  'plan.c',
  'progress.c',
  'request.c',
  'runtime.c',
  'split.c',
  'topology.c',
  'watch.c',
  'wireup.c',
  'log.c',
  'report.c',
  'routine.c',
  'rules.c',
  'settings.c',
  'settings_file.c',
  'survey.c',
  'survey_facts.c',
  'text.c',
  'status.c',
)

# Datatypes and ops
library_sources += files(
  'dte.c',
  'dte_predefined.c',
  'layout.c',
  'opaque.c',
  'ops.c',
  'pack.c',
  'strided.c',
)
subdir('kernels')
