from importlib import import_module

from django.apps import AppConfig


class EnforcementConfig(AppConfig):
    name = "clusters.enforcement"

    def ready(self) -> None:
        import_module("clusters.enforcement.receivers")
