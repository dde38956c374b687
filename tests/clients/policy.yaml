roles: [wide_deny, narrow_deny, listing]
default: deny
allow: [shop.*, mart.*, work.*]
deny: [hr.*, sales.*]
costly: [raw.events]
---
roles: [wide_allow]
default: allow
allow: [mart.*]
deny: [hr.*, sales.*]
costly: [raw.events]
---
# Only the missing grants deny anything.
roles: [narrow_allow, postgres]
default: allow
costly: [raw.events]
