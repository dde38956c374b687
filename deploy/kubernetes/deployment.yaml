apiVersion: apps/v1
kind: Deployment
metadata:
  name: pgintent
spec:
  # The autoscaler sets the number of replicas.
  selector:
    matchLabels:
      app.kubernetes.io/name: pgintent
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/name: pgintent
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9543"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40 # the pause before SIGTERM, then drain_timeout
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: pgintent
      containers:
        - name: pgintent
          image: pgintent
          env:
            - name: PGINTENT_POLICIES
              value: /etc/pgintent/policies
          envFrom:
            - secretRef:
                name: pgintent
          ports:
            - name: postgres
              containerPort: 6543
            - name: admin
              containerPort: 9543
          startupProbe:
            httpGet: { path: /healthz, port: admin }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: admin }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: admin }
            periodSeconds: 5
            timeoutSeconds: 3
          lifecycle:
            preStop:
              # New connections keep arriving until every node has dropped this pod from the Service.
              exec:
                command: [sleep, "5"]
          resources:
            requests: { cpu: 500m, memory: 512Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: policies, mountPath: /etc/pgintent/policies, readOnly: true }
            - { name: cache, mountPath: /home/pgintent }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: policies
          configMap:
            name: pgintent-policies
        - name: cache
          emptyDir: {}
        - name: tmp
          emptyDir: {}
