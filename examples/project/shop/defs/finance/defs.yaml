type: xlindy_dagster.XlindyComponent

attributes:
  key_prefix: finance
  drop_folder: finance/drop
  db: finance/finance.duckdb
  published_copy: finance/published.duckdb
