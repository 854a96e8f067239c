# Read by `dagster dev` and `dg dev` in this folder while DAGSTER_HOME is not set.
telemetry:
  enabled: false
nux:
  enabled: false
