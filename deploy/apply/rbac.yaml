apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: queuewarden-apply
rules:
  - apiGroups: [scheduling.volcano.sh]
    resources: [queues]
    verbs: [create, patch]
  - apiGroups: [workload.katalyst.kubewharf.io]
    resources: [serviceprofiledescriptors]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: queuewarden-apply
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: queuewarden-apply}
subjects:
  - {kind: ServiceAccount, name: queuewarden, namespace: queuewarden}
