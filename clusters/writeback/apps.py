from django.apps import AppConfig


class WritebackConfig(AppConfig):
    name = "clusters.writeback"

    def ready(self) -> None:
        from clusters.writeback import receivers  # noqa: F401
