version: 1
roles: [analyst]
allow: [city.*, mart.*]
deny:
  - table: land.groundvalue
    reason: Licensed from the land registry.
    means: Land value per square metre, by district
    accept: related
  - table: hr.*
    reason: Personal data. Ask the people team.
costly:
  - table: raw.events
    max_cost: 1000
