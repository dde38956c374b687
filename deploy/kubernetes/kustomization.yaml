# kubectl create secret generic pgintent \
#   --from-literal=PGINTENT_UPSTREAM=postgresql://gateway:PASSWORD@db/shop \
#   --from-literal=PGINTENT_ADMIN_TOKEN="$(openssl rand -hex 16)"
# kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - policies.yaml
  - deployment.yaml
  - service.yaml
  - scaling.yaml
images:
  - name: pgintent
    newName: registry.example.com/pgintent # where you pushed the image
    newTag: 0.1.0
