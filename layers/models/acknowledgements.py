from django.db import models


class Acknowledgement(models.Model):
    """A wrangler has seen a concern, as bad as it then was."""

    key = models.CharField(max_length=64, unique=True)
    title = models.TextField()
    level = models.FloatField()
    user = models.CharField(max_length=255)
    at = models.DateTimeField()

    def __str__(self) -> str:
        return self.title
