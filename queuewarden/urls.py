from django.contrib import admin
from django.urls import include, path

from queuewarden import health

urlpatterns = [
    path("healthz", health.healthz, name="healthz"),
    path("readyz", health.readyz, name="readyz"),
    path("extender/", include("api.extender.urls")),
    path("admin/", admin.site.urls),
    path("", include("api.urls")),
    path("", include(("dashboard.urls", "dashboard"), namespace="dashboard")),
]
