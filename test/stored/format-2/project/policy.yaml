version: 1
main: lead
deny: ["read,write memory:secrets"]
roles:
  lead: { allow: ["read,write memory:*"], delegates: [coder] }
  coder: { allow: ["read,write file:**"] }
requests:
  rules:
    - { allow: ["execute tool:deploy"], approval: true }
