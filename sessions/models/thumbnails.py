from django.db import models


class Thumbnail(models.Model):
    """A small JPEG of one output. Keyed by the grant's UUID, as its log is."""

    grant_uuid = models.UUIDField()
    output = models.PositiveIntegerField(help_text="Its index in the grant's outputs.")
    data = models.BinaryField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["grant_uuid", "output"], name="one_thumbnail_each")
        ]

    def __str__(self) -> str:
        return f"thumbnail {self.output} of {self.grant_uuid}"
