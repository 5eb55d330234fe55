load_from:
  - python_module:
      module_name: corehours.orchestration.definitions
      location_name: corehours
