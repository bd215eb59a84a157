"""The product's settings on a temporary home, whatever the developer's environment holds."""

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

from queuewarden.settings import *  # noqa: E402, F403
from queuewarden.settings import DATABASES  # noqa: E402

# A file and not memory, so that threads meet the same locks as in production.
DATABASES["default"]["TEST"] = {"NAME": f"{_home}/test.sqlite3"}
DATABASES["default"]["CONN_MAX_AGE"] = 0
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True
