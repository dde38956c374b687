# A config file for deploy/pgintent.service. docs/configuration.md lists every key.
upstream: postgresql://gateway@127.0.0.1:5432/shop
policies: policies # relative to this file
listen: 127.0.0.1:6543
workers: 2
admin_listen: 127.0.0.1:9543
audit_log: /var/log/pgintent/audit.jsonl
