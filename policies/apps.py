from django.apps import AppConfig
from django.contrib.admin import apps as admin_apps
from django.db.models.signals import post_migrate


class PoliciesConfig(AppConfig):
    name = "policies"
    verbose_name = "Policy"
    default = True

    def ready(self) -> None:
        from policies.seeding import seed

        post_migrate.connect(seed, sender=self)


class AdminSiteConfig(admin_apps.AdminConfig):
    default = False
    default_site = "policies.site.RoleSite"
