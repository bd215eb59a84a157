# New code never runs on old tables: its pods wait until the Job `migrate` is done.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      initContainers:
        - name: wait-for-migration
          image: queuewarden
          command: [sh, -c, "until queuewarden migrate --check; do sleep 2; done"]
          envFrom:
            - configMapRef: {name: queuewarden}
            - secretRef: {name: queuewarden}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
