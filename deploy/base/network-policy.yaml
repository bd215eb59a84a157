# Whoever reaches Redis can send tasks to the workers.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: storage
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/name, operator: In, values: [postgresql, redis]}
  ingress:
    - from:
        - podSelector: {}
