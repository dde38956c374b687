# Running gateways pick up a change when the kubelet swaps the files in. They need no restart.
apiVersion: v1
kind: ConfigMap
metadata:
  name: pgintent-policies
data:
  analysts.yaml: |
    version: 1
    roles: [analyst]
    allow: [mart.*]
    deny:
      - table: hr.*
        reason: Personal data. Ask the people team.
