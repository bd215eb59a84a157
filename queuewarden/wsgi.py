import gc
import os

from django.core.wsgi import get_wsgi_application
from django.urls import reverse

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "queuewarden.settings")

application = get_wsgi_application()

# Import the views now: the first caller may be the scheduler, which waits only a second.
reverse("healthz")
# What is loaded stays. Left out of collections, it is shared by the web processes, and they end
# sooner.
gc.freeze()
# A page makes thousands of objects that end with it, and the collector would go through them.
gc.set_threshold(20_000)
