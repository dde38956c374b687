# yaml-language-server: $schema=policy.schema.json
#
# Analysts and BI tools read the published marts. A query on the sources is answered from there.
# docs/policy.md explains every key; `pgintent policy init` drafts a file for your own database.
version: 1
roles: [analyst, "bi_*"]   # these roles and their members
default: deny              # tables that no rule names: deny | allow
fallback: rewrite          # denied tables: rewrite | suggest | reject
missing: suggest           # tables that do not exist: rewrite | suggest | reject
accept: matched            # loosest grade to run: exact | matched | related

allow:
  - mart.*                 # its views are published, whatever they read
  - crm.customers

deny:
  - hr.*

  - table: crm.customers
    columns: [email, ssn]  # only these; the allow rule decides the rest
    reason: Personal data. Ask the governance team.

  - table: land.groundvalue
    accept: related        # another quantity that gives the same insight will do
    means: Land value per square metre, by district

  - table: fin.ledger      # you vouch that these are the same rows, so the grade is exact
    instead: SELECT entry_id AS id, booked_on, amount FROM mart.bookings

costly:
  - table: raw.events
    max_cost: 100000       # planner cost up to which a query runs as written
    otherwise: reject      # if nothing cheaper gives the same rows: run | reject

functions: [mart.fiscal_quarter]   # user-defined functions that may be called
extensions: [postgis]              # likewise, all of an extension's functions and views
