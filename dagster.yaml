# For `dagster dev` in this checkout: the example site's own run history, and no telemetry.
telemetry:
  enabled: false
python_logs:
  python_log_level: INFO
storage:
  sqlite:
    base_dir: data/dagster
