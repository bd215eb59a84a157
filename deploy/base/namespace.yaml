apiVersion: v1
kind: Namespace
metadata:
  name: queuewarden
  labels:
    pod-security.kubernetes.io/enforce: restricted
