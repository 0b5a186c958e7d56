from django.db import models


class Preset(models.Model):
    """Named layer settings. A layer copies them as it is submitted."""

    name = models.CharField(max_length=255)
    show = models.CharField(
        max_length=255, blank=True, help_text="It overrides the preset of its name in this show."
    )
    description = models.CharField(max_length=255, blank=True)
    settings = models.JSONField(default=dict, help_text="By job-file key, as REST shows them.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["name", "show"], name="preset_names_differ")]

    def __str__(self) -> str:
        return f"{self.name} for the show {self.show}" if self.show else self.name
