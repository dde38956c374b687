# yaml-language-server: $schema=policy.schema.json
#
# A role that no policy names cannot log in. These pass through with their grants alone,
# and get Postgres's own errors, never a substitute.
version: 1
roles: [app, migrations, backup]
default: allow
fallback: reject
missing: reject
