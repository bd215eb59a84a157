from django.db import models


class Versioned(models.Model):
    """A part of the policy that two people may edit at once."""

    # The number of the revision that last changed this row. It is the API's ETag.
    version = models.PositiveBigIntegerField(default=0, editable=False)

    class Meta:
        abstract = True
