# For `dagster dev` in this checkout: the example site's own run history, and no telemetry.
telemetry:
  enabled: false
storage:
  sqlite:
    base_dir: data/dagster
