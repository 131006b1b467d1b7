# The service's policy: who may sign in, and what their agents may do.
version: 1
main: coordinator
roles:
  coordinator:
    allow: ["read,write url:https://api.example.com/v1/**"]
people:
  - issuer: https://id.example.com
    audience: coordinator
    roles:
      - role: coordinator
        when: { groups: platform }
        ttl: 30m
