"""The payload is compressed already, and PostgreSQL would try again on every sync."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def store_as_it_is(_: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    if editor.connection.vendor == "postgresql":
        editor.execute("ALTER TABLE clusters_storedsnapshot ALTER payload SET STORAGE EXTERNAL")


class Migration(migrations.Migration):
    dependencies = [("clusters", "0007_rests")]

    operations = [migrations.RunPython(store_as_it_is, migrations.RunPython.noop)]
