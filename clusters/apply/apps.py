from django.apps import AppConfig


class ApplyConfig(AppConfig):
    name = "clusters.apply"
    label = "writeback"  # names its tables and migrations
