from django.db import models

from layers.models.jobs import Job


class Lateness(models.Model):
    """A job that the forecast found late. The row lasts until the job is safely on time, so that
    each time it becomes late is announced once."""

    job = models.OneToOneField(Job, models.CASCADE, primary_key=True, related_name="+")
    deadline = models.DateTimeField(help_text="The one that it misses.")
    since = models.DateTimeField()
    announced = models.BooleanField(default=False)
    on_time_since = models.DateTimeField(null=True)
    searched_at = models.DateTimeField(null=True)
    remedies = models.JSONField(default=list, help_text="What the last search found to save it.")

    class Meta:
        verbose_name = "late job"

    def __str__(self) -> str:
        return f"late job {self.job_id}"
