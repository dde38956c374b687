# yaml-language-server: $schema=policy.schema.json
#
# A policy on trial: every statement runs as written, and the audit trail says which would have been
# rewritten or refused. It stays on trial only while every policy that names the role says observe.
version: 1
roles: support
mode: observe
default: allow
deny:
  - billing.*
  - table: "*"                          # a bare name matches in every schema
    columns: ["*password*", "*_token"]
  - '"Legacy"."Customer Notes"'         # double quotes match exactly; the single ones are YAML's
