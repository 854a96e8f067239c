load_from:
  - python_module:
      module_name: xlindy_dagster.definitions
      location_name: xlindy
