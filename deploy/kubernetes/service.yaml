# The console is left out, since it speaks plain HTTP: kubectl port-forward deployment/pgintent 9543
apiVersion: v1
kind: Service
metadata:
  name: pgintent
spec:
  selector:
    app.kubernetes.io/name: pgintent
  ports:
    - name: postgres
      port: 5432
      targetPort: postgres
