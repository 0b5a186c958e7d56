from django.db import models


class Tally(models.Model):
    """A running total for the metrics. It only grows, whatever retention removes."""

    name = models.CharField(max_length=32)
    label = models.CharField(max_length=32, help_text="A cause, a bucket's upper bound, or sum.")
    value = models.FloatField()

    class Meta:
        verbose_name_plural = "tallies"
        constraints = [models.UniqueConstraint(fields=["name", "label"], name="one_tally_each")]

    def __str__(self) -> str:
        return f"{self.name} {self.label}"
