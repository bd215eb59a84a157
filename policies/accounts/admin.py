import knox.admin  # noqa: F401 (importing it registers its page)
from django.contrib import admin
from knox.models import AuthToken

# That page would make tokens for any user, and without their terms.
admin.site.unregister(AuthToken)
