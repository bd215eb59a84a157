from django.apps import AppConfig


class QueuewardenConfig(AppConfig):
    name = "queuewarden"

    def ready(self) -> None:
        # Here and not in __init__.py, which the commands that need no server import too.
        import queuewarden.celery  # noqa: F401
