apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: pgintent
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: pgintent
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: pgintent
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: pgintent
  minReplicas: 2
  maxReplicas: 8
  metrics:
    - type: Resource
      resource:
        name: cpu
        target:
          type: Utilization
          averageUtilization: 70
  behavior:
    # Removing a pod closes its connections, so shrink slowly.
    scaleDown:
      stabilizationWindowSeconds: 900
      policies:
        - { type: Pods, value: 1, periodSeconds: 300 }
