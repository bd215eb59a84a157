"""Importing this gives the process a temporary home, whatever the developer has set."""

import atexit
import os
import shutil
import tempfile

for name in list(os.environ):
    if name.startswith(("QUEUEWARDEN_", "DATABASE_URL", "REDIS_URL", "KUBERNETES_SERVICE_")):
        del os.environ[name]
_home = tempfile.mkdtemp(prefix="queuewarden-test-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)
os.environ["QUEUEWARDEN_HOME"] = _home
# No test may ever reach a developer's own cluster.
os.environ["KUBECONFIG"] = f"{_home}/kubeconfig"
