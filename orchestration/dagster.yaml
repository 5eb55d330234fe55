# This site's Dagster instance. corehours writes this file once; it is yours to change.
telemetry:
  enabled: false
# Runs take turns through the site's lock, so they need no queue.
run_coordinator:
  module: dagster.core.run_coordinator
  class: DefaultRunCoordinator
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
retention:
  schedule:
    purge_after_days: 30
  sensor:
    purge_after_days: 7
