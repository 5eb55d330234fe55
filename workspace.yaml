load_from:
  - python_module:
      module_name: orchestration.definitions
      location_name: corehours
