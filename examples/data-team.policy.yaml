version: 1
main: manager

roles:
  manager:
    claims: [capability:provision_write_db_access]
    # It holds no files: for those it asks the root, and the grant comes down through it.
    allow: ["execute tool:database", "read,write table:*"]
  worker: {} # starts with nothing

requests:
  rules: # the first that applies decides
    - name: sensitive analysis
      conditions: [task.type == "sensitive_data_analysis"]
      allow: ["execute tool:database", "read table:*"]
      ttl: 60s

    - name: reports
      conditions: [task.type == "report_generation"]
      allow:
        - execute tool:database
        - { rule: "read table:*", where: { max_rows: { max: 1000 } } }
      ttl: 300s

    - name: ingestion
      conditions: [task.type == "data_ingestion"]
      superior_holds: [capability:provision_write_db_access]
      allow: ["execute tool:database", "read,write table:*"]
      ttl: 120s

    - name: logs
      conditions: [task.type == "log_analysis"]
      allow: ["execute tool:files", "read file:logs/**"]

    - name: exports
      conditions: [task.type == "report_export"]
      allow: ["execute tool:files", "read,write file:exports/**"]

    - name: read-only by default
      conditions: [agent.role == "worker"]
      allow: ["execute tool:database", "read table:*"]
      ttl: 180s
