apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  labels: {app.kubernetes.io/name: queuewarden}
spec:
  # A Job cannot be changed, so it must be gone before the next upgrade is applied.
  ttlSecondsAfterFinished: 60
  backoffLimit: 20
  template:
    spec:
      restartPolicy: OnFailure
      automountServiceAccountToken: false
      containers:
        - name: queuewarden
          args: [queuewarden, migrate]
