from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.db import models

# For tables written by the thousand: a constraint costs a trigger for each row, and these tables
# declare the few indexes they need. `farm check` looks for orphans instead.
UNCHECKED: dict[str, Any] = {"db_constraint": False, "db_index": False}


def text_list(**options: Any) -> "ArrayField[list[str], list[str]]":
    return ArrayField(models.TextField(), default=list, blank=True, **options)


class Capacity(models.Model):
    """A size, and how much of it the grants inside use. Only the ledger writes the use."""

    millicores = models.PositiveIntegerField()
    memory = models.PositiveBigIntegerField()
    gpus = models.PositiveIntegerField(default=0, db_default=0)
    gpu_memory = models.PositiveBigIntegerField(default=0, db_default=0)
    used_millicores = models.PositiveIntegerField(default=0, db_default=0, editable=False)
    used_memory = models.PositiveBigIntegerField(default=0, db_default=0, editable=False)
    used_gpus = models.PositiveIntegerField(default=0, db_default=0, editable=False)
    used_gpu_memory = models.PositiveBigIntegerField(default=0, db_default=0, editable=False)

    class Meta:
        abstract = True

    @property
    def cores(self) -> float:
        return self.millicores / 1000

    @property
    def used_cores(self) -> float:
        return self.used_millicores / 1000
