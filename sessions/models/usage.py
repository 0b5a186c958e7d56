from django.db import models


class UsageSample(models.Model):
    """The farm's use at one moment of a minute."""

    at = models.DateTimeField(unique=True)
    millicores = models.PositiveBigIntegerField(help_text="Of all the hosts that were up.")
    pools = models.JSONField(help_text="Millicores in use, by the pool's name.")

    def __str__(self) -> str:
        return f"use at {self.at:%Y-%m-%d %H:%M %Z}"
